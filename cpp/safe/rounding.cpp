#include "safe/rounding.hpp"

#include <algorithm>

namespace safessl {
namespace {

constexpr Index kMoves = 48;               // the moves that the local search combines
constexpr Index kTrials = 200'000;         // the combinations that it may try
constexpr Index kGainsSortedPerTrial = 4;  // the time of a sort counts against those trials

// Cuts pattern p so that each of `options`, the two largest first, gets about its share.
// Returns one piece if the tie-break score allows no cut.
std::vector<Piece> split(const LabelProblem& problem, Index p, Indices options,
                         const Vector& shares) {
  std::rotate(options.begin(), options.begin() + 1, options.end());  // those two go to the ends
  const int against = problem.choices.label(options.front());
  const int toward = problem.choices.label(options.back());
  std::vector<double> scores;
  for (const Index row : problem.patterns.rows(p)) {
    scores.push_back(lean(problem.tie_break, row, toward, against));
  }
  std::ranges::sort(scores);

  const Index size = std::ssize(scores);
  std::vector<Piece> pieces;
  Index begin = 0;
  double wanted = 0;
  for (const Index option : options) {
    wanted += shares[option] * static_cast<double>(size);
    const auto equal = std::ranges::equal_range(scores, scores[std::min(size - 1, Index(wanted))]);
    const Index low = equal.begin() - scores.begin();
    const Index high = equal.end() - scores.begin();
    const bool rounds_up = 2 * wanted > static_cast<double>(low + high);
    const Index end = rounds_up || option == options.back() ? high : low;
    if (end <= begin) continue;
    const double cut = begin > 0 ? threshold_between(scores[begin - 1], scores[begin]) : -kInfinity;
    pieces.push_back({p, option, static_cast<double>(end - begin), cut, toward, against});
    begin = end;
  }
  return pieces;
}

// Tries all sets of one, two, three.. moves, takes the best of the first size that helps, and
// starts again, until no set helps or the trials are spent. Sets are sifted by the sum of what
// their moves would gain alone, which is exact for a linear measure, and then checked in full.
class LocalSearch {
 public:
  LocalSearch(const LabelProblem& problem, std::vector<Piece>& pieces, const Vector& prices,
              Vector counts)
      : problem_(problem),
        pieces_(pieces),
        worth_(problem.choices.worth_per_row(prices)),
        counts_(std::move(counts)),
        gains_(kMoves + 1) {
    for (Index i = 0; i < std::ssize(pieces); ++i) {
      const Index p = pieces[i].pattern;
      for (Index option = problem.choices.first(p); option < problem.choices.first(p + 1);
           ++option) {
        if (option != pieces[i].option) moves_.push_back({i, option, {}, 0});
      }
    }
    for (Move& move : moves_) move.cost = cost(move);
    const auto kept = moves_.begin() + std::min(kMoves, std::ssize(moves_));
    std::ranges::partial_sort(moves_, kept, {}, [](const Move& move) {
      return std::tuple(move.cost, move.piece, move.option);
    });
    moves_.erase(kept, moves_.end());
  }

  void run(Context& context) {
    while (trials_ < kTrials) {
      context.poll();
      prepare();
      for (Index depth = 1; depth <= std::ssize(moves_) && best_.empty(); ++depth) extend(0, depth);
      if (best_.empty()) return;
      for (const Index m : best_) {
        apply(moves_[m], counts_);
        std::swap(pieces_[moves_[m].piece].option, moves_[m].option);
      }
    }
  }

 private:
  struct Move {
    Index piece;
    Index option;
    Vector change;  // in the gains
    double cost;    // at the equilibrium's prices
  };

  [[nodiscard]] double cost(const Move& move) const {
    const Piece& piece = pieces_[move.piece];
    return piece.size * (worth_[piece.option] - worth_[move.option]);
  }

  void apply(const Move& move, Vector& counts) const {
    const Piece& piece = pieces_[move.piece];
    problem_.choices.add(piece.option, -piece.size, counts);
    problem_.choices.add(move.option, piece.size, counts);
  }

  // The gains after `moves`. That takes the time of one trial a group of counts.
  [[nodiscard]] Vector gains_after(const Indices& moves) {
    trials_ += problem_.choices.groups();
    Vector counts = counts_;
    for (const Index m : moves) apply(moves_[m], counts);
    return problem_.gains.at(counts);
  }

  void prepare() {
    for (Move& move : moves_) move.cost = cost(move);
    std::ranges::stable_sort(moves_, {}, &Move::cost);
    gains_[0] = gains_after({});
    for (Index m = 0; m < std::ssize(moves_); ++m) moves_[m].change = gains_after({m}) - gains_[0];
    best_.clear();
    threat_ = problem_.adversary.tilt(problem_.adversary.worst_weights(gains_[0]));
    merit_ = threat_.dot(gains_[0]);
  }

  // Whether `gains` have more merit than the best so far. Most fail on the last worst weights.
  bool improves(const Vector& gains) {
    if (threat_.dot(gains) <= merit_ + kGainRounding) return false;
    trials_ += gains.size() / kGainsSortedPerTrial;
    threat_ = problem_.adversary.tilt(problem_.adversary.worst_weights(gains));
    return threat_.dot(gains) > merit_ + kGainRounding;
  }

  // Tries each way to add `more` of the moves from `from` on to those in `path_`.
  void extend(Index from, Index more) {
    const Index depth = std::ssize(path_);
    if (more == 0) {
      if (!improves(gains_[depth])) return;
      if (const Vector gains = gains_after(path_); improves(gains)) {
        merit_ = threat_.dot(gains);
        best_ = path_;
      }
      return;
    }
    for (Index m = from; m + more <= std::ssize(moves_) && ++trials_ < kTrials; ++m) {
      const auto same_piece = [&](Index other) { return moves_[other].piece == moves_[m].piece; };
      if (std::ranges::any_of(path_, same_piece)) continue;
      gains_[depth + 1] = gains_[depth] + moves_[m].change;
      path_.push_back(m);
      extend(m + 1, more - 1);
      path_.pop_back();
    }
  }

  const LabelProblem& problem_;
  std::vector<Piece>& pieces_;
  Vector worth_;
  Vector counts_;
  std::vector<Vector> gains_;  // after each move of the path
  std::vector<Move> moves_;
  Indices path_;
  Indices best_;
  Vector threat_;  // the last worst weights
  double merit_ = 0;
  Index trials_ = 0;
};

}  // namespace

std::vector<Piece> round_mixture(const LabelProblem& problem, const Vector& shares,
                                 const Vector& prices, Context& context) {
  const auto& [patterns, choices, gains, adversary, tie_break] = problem;
  std::vector<Piece> pieces;
  // The pieces that are whole patterns, each with the options that share it.
  std::vector<std::pair<Index, Indices>> undecided;
  Vector amounts = Vector::Zero(choices.count());
  Indices options;
  for (Index p = 0; p < patterns.count(); ++p) {
    options.clear();
    for (Index option = choices.first(p); option < choices.first(p + 1); ++option) {
      if (shares[option] > 0) options.push_back(option);
    }
    std::ranges::sort(options, {},
                      [&](Index option) { return std::pair(-shares[option], option); });
    if (options.size() > 1) {
      if (const std::vector<Piece> parts = split(problem, p, options, shares); parts.size() > 1) {
        for (const Piece& part : parts) amounts[part.option] = part.size;
        pieces.insert(pieces.end(), parts.begin(), parts.end());
        continue;
      }
      undecided.emplace_back(std::ssize(pieces), options);
    }
    pieces.push_back({.pattern = p, .option = options.front(), .size = patterns.sizes()[p]});
    for (const Index option : options) amounts[option] = shares[option] * patterns.sizes()[p];
  }

  // Large patterns go first, so that the small ones can make up for them.
  Vector counts = choices.counts(range(0, choices.count()), amounts);
  const LinearGains tangent = gains.tangent(counts);
  Vector gain = gains.at(counts);
  std::ranges::stable_sort(undecided, {},
                           [&](const auto& each) { return -pieces[each.first].size; });
  for (const auto& [i, sharers] : undecided) {
    context.poll();
    Piece& piece = pieces[i];
    const auto add = [&](Index option, double rows) {
      problem.choices.add(option, rows, counts);
      gain += rows * problem.choices.gains_per_row(option, tangent);
    };
    for (const Index option : sharers) add(option, -amounts[option]);
    piece.option = std::ranges::max(sharers, {}, [&](Index option) {
      return problem.adversary.merit(gain +
                                     piece.size * problem.choices.gains_per_row(option, tangent));
    });
    add(piece.option, piece.size);
  }
  LocalSearch(problem, pieces, prices, std::move(counts)).run(context);
  return pieces;
}

}  // namespace safessl
