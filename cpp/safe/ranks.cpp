// The safe step for precision at k and the area under the ROC curve.
//
// Each place in a ranking earns a credit: for precision, 1 in the top k and 0 below; for the area,
// the number of rows beneath it. Tied rows share their places' credit. With t_i the credit earned
// by the P_i positives of candidate i, who has N_i negatives,
//
//   precision_i = t_i / k          area_i = (t_i - P_i (P_i - 1) / 2) / (P_i N_i)
//
// so the best response to any weights ranks the vote patterns by their worth, prices.votes.
//
// The paper returns that closed form at the final weights, which is often unsafe: the optimum is a
// mixture of rankings. Here it is returned only if it is as good as a ranking that gives each
// pattern the credit that the mixture does, by interleaving patterns along the tie-break score.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "safe/combine.hpp"

namespace safessl {
namespace {

enum Column : std::uint8_t { kLevel, kSpread, kCenter, kScale, kColumns };

constexpr double kTiny = 1e-300;         // keeps 0 / 0 at 0
constexpr double kWorthRounding = 1e-9;  // worths this close, relative to the prices, are tied
constexpr double kRowRounding = 1e-6;    // a number of rows this close to a whole one is whole
// The level of a pattern that is wholly in the top k. The others' scores lie between -1 and 1.
constexpr double kWhollyIn = 2;
constexpr Index kNearest = 32;  // the patterns at the edge of the top k that may trade rows
// Each correction of the curves costs a sort, so many rows get fewer of them.
constexpr Index kMostCorrections = 16;
constexpr Index kCorrectedRows = 100'000;

// Values, each with the pattern that it belongs to.
using Ranked = std::vector<std::pair<double, Index>>;

// Calls visit(run) for each run of the sorted `items` whose neighbors differ by at most `gap`.
void for_ties(const Ranked& items, double gap, const auto& visit) {
  for (std::size_t begin = 0, end = 1; begin < items.size(); begin = end++) {
    while (end < items.size() && items[end].first - items[end - 1].first <= gap) ++end;
    visit(std::span(items).subspan(begin, end - begin));
  }
}

Ranked sorted(const Scores& values, const Indices& patterns) {
  // Scores are spread out, so dealing them into buckets leaves little for comparisons to do.
  const Index size = values.size();
  const double least = values.minCoeff() / 2;
  const double extent = std::max(values.maxCoeff() / 2 - least, kTiny);
  const auto bucket = [&](Index i) {
    return static_cast<Index>((values[i] / 2 - least) / extent * static_cast<double>(size - 1));
  };
  Indices first(size + 1);
  for (Index i = 0; i < size; ++i) ++first[bucket(i)];
  std::partial_sum(first.begin(), first.end(), first.begin());
  Ranked items(size);
  for (Index i = 0; i < size; ++i) items[--first[bucket(i)]] = {values[i], patterns[i]};
  for (Index i = 0; i < size; ++i) {
    if (first[i + 1] - first[i] < 2) continue;
    std::ranges::sort(items.begin() + first[i], items.begin() + first[i + 1], {},
                      &Ranked::value_type::first);
  }
  return items;
}

// The median, and half the distance between the quartiles (`otherwise` if they meet).
std::pair<double, double> center_and_scale(std::vector<double> values, double otherwise) {
  const Index last = std::ssize(values) - 1;
  const double scale = select(values, last - last / 4) / 2 - select(values, last / 4) / 2;
  return {select(values, last / 2), scale > 0 ? scale : otherwise};
}

VoterSets positive_voters(const Patterns& patterns) {
  VoterSets sets(patterns.voters());
  for (Index p = 0; p < patterns.count(); ++p) sets.add(patterns.votes(p), 1);
  return sets;
}

// Row i follows curve curve_of[i]. The squash rises from -1 to 1 and is 1/2 at a quartile.
Vector follow(const Matrix& curves, const Indices& curve_of, const Scores& tie_break) {
  constexpr double kFar = 1e300;
  return Vector::NullaryExpr(tie_break.size(), [&](Index i) {
    const double* curve = curves.row(curve_of[i]).data();
    const double x = std::clamp((tie_break[i] - curve[kCenter]) / curve[kScale], -kFar, kFar);
    return curve[kLevel] + curve[kSpread] * x / (1 + std::abs(x));
  });
}

class RankProblem {
 public:
  RankProblem(const Patterns& patterns, const Scores& baseline, const Scores& tie_break,
              const CombineOptions& options)
      : patterns_(patterns),
        sets_(positive_voters(patterns)),
        tie_break_(tie_break),
        is_area_(options.measure == Measure::roc_auc),
        rows_(static_cast<double>(baseline.size())),
        k_(options.k) {
    const Eigen::ArrayXd positives = sets_.tally(patterns.sizes());
    const Eigen::ArrayXd pairs = positives * (rows_ - positives);
    Vector slope = Vector::Constant(pairs.size(), 1 / static_cast<double>(k_));
    if (is_area_) slope = (pairs > 0).select(pairs.inverse(), 0);
    gains_ = {slope.transpose(), {}, -slope.cwiseProduct(sets_.tally(earned(baseline)))};
    const double extent = tie_break.maxCoeff() / 2 - tie_break.minCoeff() / 2;
    std::tie(center_, scale_) =
        center_and_scale({tie_break.begin(), tie_break.end()}, extent > 0 ? extent : 1);
  }

  [[nodiscard]] const LinearGains& gains() const { return gains_; }
  // What a unit of credit for one of its positives gains under each candidate.
  [[nodiscard]] Vector slope() const { return gains_.own.row(0); }
  [[nodiscard]] const VoterSets& sets() const { return sets_; }
  [[nodiscard]] Vector gains_of(const Vector& credit) const {
    return gains_.at(sets_.tally(credit));
  }

  // Each pattern's credit when the rows are ranked by `scores`.
  [[nodiscard]] Vector earned(const Scores& scores) const {
    Vector result = Vector::Zero(patterns_.count());
    if (is_area_) {
      double beneath = 0;
      for_ties(sorted(scores, patterns_.of_row()), 0, [&](auto run) {
        const auto size = static_cast<double>(run.size());
        for (const auto& item : run) result[item.second] += credit(beneath, size);
        beneath += size;
      });
      return result;
    }
    std::vector<double> values(scores.begin(), scores.end());
    const double last = select(values, scores.size() - k_);
    const double share = credit(static_cast<double>((scores.array() < last).count()),
                                static_cast<double>((scores.array() == last).count()));
    for (Index i = 0; i < scores.size(); ++i) {
      if (scores[i] >= last) result[patterns_.of_row()[i]] += scores[i] > last ? 1 : share;
    }
    return result;
  }

  // The closed form: each pattern's credit when patterns are ranked by their worth.
  [[nodiscard]] Vector respond(const Vector& prices) const {
    Vector result(patterns_.count());
    for_levels(prices, 0, [&](Index p, double beneath, double size) {
      result[p] = patterns_.sizes()[p] * credit(beneath, size);
    });
    return result;
  }

  // The closed form as curves. The tie-break score orders the rows of patterns of equal worth.
  [[nodiscard]] Matrix closed_form(const Vector& prices) const {
    Matrix curves(patterns_.count(), kColumns);
    for_levels(prices, kWorthRounding * prices.sum(), [&](Index p, double beneath, double size) {
      curves.row(p) << (beneath + size / 2) / rows_, size / 2 / rows_, center_, scale_;
    });
    return curves;
  }

  // Curves under which each pattern earns about `wanted`; exactly, for whole numbers in a top k.
  [[nodiscard]] Matrix imitate(const Vector& wanted) const {
    Matrix curves(patterns_.count(), kColumns);
    for (Index p = 0; p < patterns_.count(); ++p) {
      const double size = patterns_.sizes()[p];
      if (!is_area_ && (wanted[p] == 0 || wanted[p] == size)) {
        curves.row(p) << (wanted[p] == 0 ? -kWhollyIn : kWhollyIn), 1, center_, scale_;
        continue;
      }
      std::vector<double> scores;
      for (const Index row : patterns_.rows(p)) scores.push_back(tie_break_[row]);
      if (is_area_) {
        const auto [center, scale] = center_and_scale(std::move(scores), scale_);
        curves.row(p) << (wanted[p] / size + 0.5) / rows_, size / 2 / rows_, center, scale;
      } else {
        // The curve is centered on tied scores that straddle the cut, so that they share the last
        // places. A threshold would put them all on one side.
        const auto left_out = static_cast<Index>(size - wanted[p]);
        const double cut = std::midpoint(select(scores, left_out - 1), select(scores, left_out));
        curves.row(p) << 0, 1, cut, scale_;
      }
    }
    return curves;
  }

 private:
  // The mean credit of the `size` places above the lowest `beneath`.
  [[nodiscard]] double credit(double beneath, double size) const {
    if (is_area_) return beneath + (size - 1) / 2;
    return std::clamp((beneath + size - rows_ + static_cast<double>(k_)) / size, 0.0, 1.0);
  }

  // Tells `place` of each pattern: the rows of less worth, and the rows of the same.
  void for_levels(const Vector& prices, double gap,
                  const std::function<void(Index, double, double)>& place) const {
    double beneath = 0;
    for_ties(sorted(sets_.weigh(prices), range(0, patterns_.count())), gap, [&](auto run) {
      double size = 0;
      for (const auto& item : run) size += patterns_.sizes()[item.second];
      for (const auto& item : run) place(item.second, beneath, size);
      beneath += size;
    });
  }

  const Patterns& patterns_;
  VoterSets sets_;
  const Scores& tie_break_;
  bool is_area_;
  double rows_;
  Index k_;
  LinearGains gains_;
  double center_ = 0;
  double scale_ = 1;
};

// Rounds each pattern's rows in the top k to a whole number, in the direction that helps more.
// Then single rows at the edge of the top k change places while that helps.
Vector whole_rows(const RankProblem& problem, const Vector& sizes, const Vector& wanted,
                  const Adversary& adversary, const Vector& prices, Context& context) {
  Vector taken = (wanted.array() + kRowRounding).floor();
  Indices shared;
  for (Index p = 0; p < wanted.size(); ++p) {
    if (wanted[p] > taken[p] + kRowRounding) shared.push_back(p);
  }
  const auto per_row = [&](Index p) -> Vector {
    return problem.slope().cwiseProduct(problem.sets().members(p));
  };
  Vector gains = problem.gains_of(wanted);
  // Two patterns at a time, one hands its fraction to the other until either is whole.
  Vector fraction = wanted - taken;
  for (Index i = 1; i < std::ssize(shared); ++i) {
    const Index p = shared[i - 1];
    const Index q = shared[i];
    const Vector toward_p = per_row(p) - per_row(q);
    const double up = std::min(1 - fraction[p], fraction[q]);
    const double down = -std::min(fraction[p], 1 - fraction[q]);
    const double step =
        adversary.merit(gains + up * toward_p) > adversary.merit(gains + down * toward_p) ? up
                                                                                          : down;
    gains += step * toward_p;
    fraction[p] += step;
    fraction[q] -= step;
    if (std::abs(fraction[p] - 0.5) < std::abs(fraction[q] - 0.5)) shared[i] = p;
  }
  taken += fraction.array().round().matrix();

  const Vector worth = problem.sets().weigh(prices);
  const double edge = (taken.array() > 0).select(worth, kInfinity).minCoeff();
  Indices nearest = range(0, wanted.size());
  std::ranges::stable_sort(nearest, {}, [&](Index p) { return std::abs(worth[p] - edge); });
  nearest.resize(std::min(kNearest, wanted.size()));
  gains = problem.gains_of(taken);
  double merit = adversary.merit(gains);
  for (Index pass = 0, moved = 1; pass < kNearest && moved > 0; ++pass) {
    context.poll();
    moved = 0;
    for (const Index from : nearest) {
      for (const Index to : nearest) {
        if (taken[from] == 0 || taken[to] == sizes[to]) continue;
        const Vector next = gains + per_row(to) - per_row(from);
        if (adversary.merit(next) <= merit + kGainRounding) continue;
        gains = next;
        merit = adversary.merit(gains);
        --taken[from];
        ++taken[to];
        ++moved;
      }
    }
  }
  return taken;
}

void check_shapes(const Votes& votes, const Scores& tie_break) {
  require(tie_break.size() == votes.cols() && tie_break.allFinite(),
          "tie_break needs a finite score for each of the ", votes.cols(), " rows");
  require(votes.size() == 0 || votes.maxCoeff() <= 1, "ranking measures are for two classes");
}

}  // namespace

Combination<Vector, RankRule> combine_ranks(const Votes& votes, const Scores& baseline,
                                            const Scores& tie_break, const CombineOptions& options,
                                            Context& context) {
  const bool is_area = options.measure == Measure::roc_auc;
  const Index rows = votes.cols();
  require(is_ranking(options.measure), "measure must be precision_at_k or roc_auc");
  check_shapes(votes, tie_break);
  require(baseline.size() == rows && baseline.allFinite(), "baseline needs a finite score a row");
  require(options.caps.size() == votes.rows(), "caps needs an entry for each candidate");
  require(options.k >= 1 && options.k <= rows, "k is ", options.k, " but must be from 1 to ", rows);
  const Patterns patterns(votes);
  const RankProblem problem(patterns, baseline, tie_break, options);

  // A candidate with one class has no area, so it is no possible truth. If none is left, all gains
  // are 0 and the baseline stays.
  const Vector caps = (problem.slope().array() > 0).select(options.caps, 0);
  const Adversary adversary(caps.sum() > 0 ? caps : options.caps);
  const Respond respond = [&](const Vector& prices) {
    return problem.sets().tally(problem.respond(prices));
  };
  const Equilibrium game = Game(adversary, respond, context).solve(problem.gains());
  const Vector prices = problem.gains().prices(adversary.tilt(game.weights));

  Combination<Vector, RankRule> result;
  Matrix best_curves;
  Vector best_gains;
  double best = -kInfinity;
  const auto consider = [&](const Matrix& curves) {
    context.poll();
    Vector scores = follow(curves, patterns.of_row(), tie_break);
    const double threshold = threshold_of_top(scores, options.k);
    scores.array() -= threshold;
    Vector credit = problem.earned(scores);
    const Vector gains = problem.gains_of(credit);
    if (const double worst = adversary.worst_case(gains); worst > best + kGainRounding) {
      std::tie(best, best_curves, best_gains) = std::tuple(worst, curves, gains);
      result.prediction = std::move(scores);
      result.rule.threshold = threshold;
    }
    return credit;
  };
  const auto falls_short = [&] { return best < game.bound - tolerance(game.bound); };

  consider(problem.closed_form(problem.gains().prices(game.weights)));
  if (falls_short()) {
    Vector wanted = Vector::Zero(patterns.count());
    for (const auto& [asked, share] : game.mixture.parts) {
      context.poll();
      wanted += share * problem.respond(asked);
    }
    if (!is_area)
      wanted = whole_rows(problem, patterns.sizes(), wanted, adversary, prices, context);
    Matrix curves = problem.imitate(wanted);
    // Overlapping curves earn only about what they should.
    const Index passes =
        is_area ? std::clamp<Index>(kCorrectedRows / rows, 1, kMostCorrections) : 1;
    for (Index pass = 0; pass < passes && falls_short(); ++pass) {
      const Vector owed = wanted - consider(curves);
      curves.col(kLevel) += owed.cwiseQuotient(patterns.sizes()) / static_cast<double>(2 * rows);
    }
  }

  const Vector worth = problem.sets().weigh(prices);
  Indices order = range(0, patterns.count());
  std::ranges::stable_sort(order, {}, [&](Index p) { return worth[p]; });
  result.rule = {prices, worth(order), patterns.votes_of(order),
                 best_curves(order, Eigen::placeholders::all), result.rule.threshold};
  result.weights = game.weights;
  result.rounds = game.rounds;
  result.status = game.status;
  result.settle(best_gains, baseline, adversary);
  return result;
}

Vector apply_rank_rule(const RankRule& rule, const Votes& votes, const Scores& tie_break) {
  check_shapes(votes, tie_break);
  const Index size = rule.worth.size();
  require(rule.prices.size() == votes.rows(), "the rule is for ", rule.prices.size(),
          " candidates, not ", votes.rows());
  require(size > 0 && rule.votes.rows() == size && rule.curves.rows() == size &&
              rule.curves.cols() == kColumns,
          "the rule is damaged: its entries differ in number");
  const Patterns patterns(votes);
  const Vector worth = positive_voters(patterns).weigh(rule.prices);
  Indices curve_of(votes.cols());
  for (Index p = 0; p < patterns.count(); ++p) {
    Index entry = *std::ranges::partition_point(std::views::iota(Index{0}, size - 1), [&](Index i) {
      if (rule.worth[i] != worth[p]) return rule.worth[i] < worth[p];
      return std::ranges::lexicographical_compare(row_of(rule.votes, i), patterns.votes(p));
    });
    if (entry > 0 && worth[p] - rule.worth[entry - 1] < rule.worth[entry] - worth[p]) --entry;
    for (const Index row : patterns.rows(p)) curve_of[row] = entry;
  }
  return follow(rule.curves, curve_of, tie_break).array() - rule.threshold;
}

}  // namespace safessl
