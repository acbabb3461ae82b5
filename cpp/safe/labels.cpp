// The safe step for the measures of labels: accuracy, F-beta, balanced accuracy and macro F1.
//
// The two accuracies are linear in the counts, so one game solves them. F is a ratio. The paper
// makes it linear by fixing the number of positives at the candidates' mean, which can put the
// baseline, and every safe prediction, out of reach. Here that is only the first try. The mixture
// starts as the baseline, and moves toward each game's answer as far as that pays; the next game is
// played on the tangent there (the method of Frank and Wolfe). That finds a local optimum.
#include <algorithm>

#include "safe/combine.hpp"
#include "safe/rounding.hpp"

namespace safessl {
namespace {

constexpr int kMostTangents = 20;
constexpr int kMostHalvings = 10;    // of a step toward a game's answer
constexpr double kRoughness = 0.05;  // a tangent is soon replaced, so its game is solved roughly
constexpr double kEnough = 0.25;     // the share of the tangent's promise that a step must keep

Index count_classes(const Votes& votes) {
  return votes.size() == 0 ? 0 : Index{votes.maxCoeff()} + 1;
}

void check_shapes(Measure measure, const Votes& votes, const TieBreak& tie_break) {
  require(!is_ranking(measure), "measure must be one of labels, not of a ranking");
  require(votes.rows() >= 2, "votes needs a row for a candidate and one for the baseline");
  require(tie_break.rows() == votes.cols() && tie_break.allFinite(),
          "tie_break needs finite scores for each of the ", votes.cols(), " rows");
  const Index classes = count_classes(votes);
  require(takes_many_classes(measure) || classes <= 2, "fbeta is for two classes");
  require(tie_break.cols() == 0 || classes <= std::max(Index{2}, tie_break.cols()),
          "tie_break needs a column for each of the ", classes, " classes");
}

// The counts of predicting each class in proportion to the weight of those who vote for it.
Vector average_counts(const LabelProblem& problem) {
  const Index b = problem.adversary.center().size();
  const Vector weights = (Vector(b + 1) << problem.adversary.center(), 0).finished();
  Vector amounts = problem.choices.worth_per_row(weights.replicate(problem.choices.groups(), 1));
  for (Index p = 0; p < problem.patterns.count(); ++p) {
    const Index first = problem.choices.first(p);
    amounts.segment(first, problem.choices.first(p + 1) - first) *= problem.patterns.sizes()[p];
  }
  return problem.choices.counts(range(0, problem.choices.count()), amounts);
}

// The equilibrium, and the tangent that its weights were found on.
std::pair<Equilibrium, LinearGains> play(const LabelProblem& problem, Context& context) {
  const Respond respond = [&](const Vector& prices) {
    return problem.choices.counts(problem.choices.best(prices), problem.patterns.sizes());
  };
  Game game(problem.adversary, respond, context);
  const Vector average = average_counts(problem);
  LinearGains tangent = problem.gains.tangent(average);
  if (problem.gains.is_linear()) return {game.solve(tangent), tangent};

  const Vector no_prices = Vector::Zero(average.size());  // the response is the baseline
  Mixture mixture{{{no_prices, 1}}, respond(no_prices)};
  double merit = 0;
  // Takes the longest step toward `other` that pays, and says whether there was one.
  const auto advance = [&](const Mixture& other) {
    const double promise = problem.adversary.merit(tangent.at(other.counts)) - merit;
    double step = 1;
    for (int halving = 0; halving <= kMostHalvings && promise > 0; ++halving, step /= 2) {
      const double reached = problem.adversary.merit(
          problem.gains.at(mixture.counts + step * (other.counts - mixture.counts)));
      if (reached - merit < kEnough * step * promise) continue;
      mixture.move_toward(other, step);
      merit = reached;
      return true;
    }
    return false;
  };

  Equilibrium result = game.solve(tangent, {merit, kRoughness});
  advance(result.mixture);
  for (int round = 0; round < kMostTangents; ++round) {
    tangent = problem.gains.tangent(mixture.counts);
    result = game.solve(tangent, {merit, kRoughness});
    const double before = merit;
    if (!advance(result.mixture) || merit - before <= tolerance(result.bound)) break;
  }
  result.mixture = std::move(mixture);
  return {result, tangent};
}

// The rule has entries only for the patterns that the prices alone would label otherwise.
LabelRule make_rule(const LabelProblem& problem, const std::vector<Piece>& pieces,
                    const Vector& prices, const CombineOptions& options) {
  const Indices by_price = problem.choices.best(prices);
  std::vector<Piece> listed;
  std::ranges::copy_if(pieces, std::back_inserter(listed), [&](const Piece& piece) {
    return piece.option != by_price[piece.pattern] ||
           piece.size < problem.patterns.sizes()[piece.pattern];
  });
  const Index size = std::ssize(listed);
  LabelRule rule{options.measure, options.penalty, prices,       {},
                 Vector(size),    Labels(size),    Labels(size), Labels(size)};
  Indices patterns(size);
  for (Index i = 0; i < size; ++i) {
    patterns[i] = listed[i].pattern;
    rule.cut[i] = listed[i].cut;
    rule.label[i] = problem.choices.label(listed[i].option);
    rule.toward[i] = listed[i].toward;
    rule.against[i] = listed[i].against;
  }
  rule.votes = problem.patterns.votes_of(patterns);
  return rule;
}

Labels apply(const LabelRule& rule, const Patterns& patterns, const Choices& choices,
             const TieBreak& tie_break) {
  const Indices by_price = choices.best(rule.prices);
  Labels labels(tie_break.rows());
  Index entry = 0;  // the entries and the patterns are in the same order
  for (Index p = 0; p < patterns.count(); ++p) {
    for (const Index row : patterns.rows(p)) labels[row] = choices.label(by_price[p]);
    for (; entry < rule.votes.rows(); ++entry) {
      const std::span<const int> listed = row_of(rule.votes, entry);
      if (std::ranges::lexicographical_compare(patterns.votes(p), listed)) break;
      if (!std::ranges::equal(patterns.votes(p), listed)) continue;
      for (const Index row : patterns.rows(p)) {
        if (rule.cut[entry] == -kInfinity ||
            lean(tie_break, row, rule.toward[entry], rule.against[entry]) > rule.cut[entry]) {
          labels[row] = rule.label[entry];
        }
      }
    }
  }
  return labels;
}

Vector counts_of(const Labels& labels, const Patterns& patterns, const Choices& choices) {
  Vector amounts = Vector::Zero(choices.count());
  for (Index row = 0; row < labels.size(); ++row) {
    Index option = choices.first(patterns.of_row()[row]);
    while (choices.label(option) != labels[row]) ++option;
    ++amounts[option];
  }
  return choices.counts(range(0, choices.count()), amounts);
}

}  // namespace

Combination<Labels, LabelRule> combine_labels(const Votes& votes, const TieBreak& tie_break,
                                              const CombineOptions& options, Context& context) {
  check_shapes(options.measure, votes, tie_break);
  require(votes.cols() > 0, "there are no rows to combine");
  require(options.caps.size() == votes.rows() - 1, "caps needs an entry for each candidate");
  require(options.penalty >= 1 && std::isfinite(options.penalty), "penalty must be at least 1");
  require(options.beta > 0 && std::isfinite(options.beta * options.beta), "beta must be above 0");
  const Adversary adversary(options.caps);
  const Patterns patterns(votes);
  const Index groups =
      is_class_mean(options.measure) ? std::max(options.classes, count_classes(votes)) : 1;
  const Choices choices(patterns, options.measure, options.penalty, groups);
  const LabelGains gains(patterns, choices, options);
  const LabelProblem problem{patterns, choices, gains, adversary, tie_break};

  const auto [game, tangent] = play(problem, context);
  Vector shares = Vector::Zero(choices.count());
  for (const auto& [asked, share] : game.mixture.parts) {
    context.poll();
    shares(choices.best(asked)).array() += share;
  }
  const Vector prices = tangent.prices(adversary.tilt(game.weights));

  Combination<Labels, LabelRule> result;
  result.rule =
      make_rule(problem, round_mixture(problem, shares, prices, context), prices, options);
  result.prediction = apply(result.rule, patterns, choices, tie_break);
  result.weights = game.weights;
  result.rounds = game.rounds;
  result.status = game.status;
  result.settle(gains.at(counts_of(result.prediction, patterns, choices)),
                votes.bottomRows<1>().transpose(), adversary);
  return result;
}

Labels apply_label_rule(const LabelRule& rule, const Votes& votes, const TieBreak& tie_break) {
  check_shapes(rule.measure, votes, tie_break);
  const Index size = rule.votes.rows();
  const Index groups = is_class_mean(rule.measure) ? rule.prices.size() / votes.rows() : 1;
  require(groups > 0 && rule.prices.size() == groups * votes.rows(), "the rule is not for ",
          votes.rows() - 1, " candidates");
  require(!is_class_mean(rule.measure) || count_classes(votes) <= groups, "the rule is for ",
          groups, " classes");
  require(rule.cut.size() == size && rule.label.size() == size && rule.toward.size() == size &&
              rule.against.size() == size,
          "the rule is damaged: its entries differ in number");
  require(size == 0 || tie_break.cols() < 2 ||
              (rule.toward.cwiseMin(rule.against).minCoeff() >= 0 &&
               rule.toward.cwiseMax(rule.against).maxCoeff() < tie_break.cols()),
          "tie_break lacks a class that the rule needs");
  const Patterns patterns(votes);
  return apply(rule, patterns, Choices(patterns, rule.measure, rule.penalty, groups), tie_break);
}

}  // namespace safessl
