// The safe step: the prediction whose gain over the baseline is largest under the worst weights on
// the candidates, each candidate's labels being a possible truth.
//
// The guarantee: for every w on the simplex with w <= caps, the w-weighted gain of the prediction
// returned is at least 0. It is recomputed on that very prediction, and the baseline is returned
// unless it is positive. It is a gain on the true labels only as far as they are such a mixture.
#pragma once

#include "common/context.hpp"
#include "common/measure.hpp"
#include "safe/game.hpp"
#include "safe/votes.hpp"

namespace safessl {

// Gains that differ by less are the same but for rounding.
inline constexpr double kGainRounding = 1e-12;

struct CombineOptions {
  Measure measure = Measure::accuracy;
  Vector caps;         // the most weight that each candidate may get
  double penalty = 1;  // accuracy: what a wrong change costs, when a right one earns 1
  double beta = 1;     // fbeta: how much more recall counts than precision
  Index k = 0;         // ranking measures: the rows that count as positive
  Index classes = 0;   // class means: how many there are, if new rows may bring more than these

  static constexpr bool kDefaults = true;
  void fields(auto&& field) {
    field("measure", measure);
    field("caps", caps);
    field("penalty", penalty);
    field("beta", beta);
    field("k", k);
    field("classes", classes);
  }
};

template <class Prediction, class Rule>
struct Combination {
  Prediction prediction;
  Rule rule;  // repeats the prediction, and extends it to new rows; not to be used after a fallback
  Vector weights;  // the adversary's best
  Vector gains;    // of the prediction, if each candidate is the truth
  double worst_case_gain = 0;
  bool fell_back = false;
  Index rounds = 0;  // of the game
  Status status = Status::converged;

  // Records the gains of `prediction`, and replaces it by the baseline unless it is safe.
  void settle(const Vector& its_gains, const Prediction& baseline, const Adversary& adversary) {
    gains = its_gains;
    worst_case_gain = adversary.worst_case(gains);
    fell_back = !(worst_case_gain > kGainRounding);
    if (!fell_back) return;
    prediction = baseline;
    rule = {};
    gains.setZero();
    worst_case_gain = 0;
  }

  void fields(auto&& field) {
    field("prediction", prediction);
    field("rule", rule);
    field("weights", weights);
    field("gains", gains);
    field("worst_case_gain", worst_case_gain);
    field("fell_back", fell_back);
    field("rounds", rounds);
    field("status", status);
  }
};

// A row takes the class that is worth most at `prices`, unless the rule has an entry for its
// votes. Then it takes the label of the last such entry whose cut lies below its tie-break score
// (with a column a class: that of `toward` less that of `against`).
struct LabelRule {
  Measure measure = Measure::accuracy;
  double penalty = 1;
  Vector prices;  // of the counts in choices.hpp
  MatrixI votes;  // one row an entry, sorted
  Vector cut;
  Labels label;
  Labels toward;
  Labels against;

  void fields(auto&& field) {
    field("measure", measure);
    field("penalty", penalty);
    field("prices", prices);
    field("votes", votes);
    field("cut", cut);
    field("label", label);
    field("toward", toward);
    field("against", against);
  }
};

// A row with tie-break score z scores level + spread * squash((z - center) / scale) - threshold, by
// the rule's entry for its votes, or else by the entry whose votes are nearest in worth.
struct RankRule {
  Vector prices;
  Vector worth;  // prices.votes; the entries are sorted by it, then by votes
  MatrixI votes;
  Matrix curves;  // level, spread, center, scale
  double threshold = 0;

  void fields(auto&& field) {
    field("prices", prices);
    field("worth", worth);
    field("votes", votes);
    field("curves", curves);
    field("threshold", threshold);
  }
};

// One row a row of the data. No column: rows with the same votes are never told apart. One: higher
// for class 1. Otherwise one a class.
using TieBreak = Eigen::Ref<const Matrix>;
using Scores = Eigen::Ref<const Vector>;

// For the measures of labels. The last row of `votes` is the baseline's.
Combination<Labels, LabelRule> combine_labels(const Votes& votes, const TieBreak& tie_break,
                                              const CombineOptions& options, Context& context);
Labels apply_label_rule(const LabelRule& rule, const Votes& votes, const TieBreak& tie_break);

// For precision_at_k and roc_auc. Rows that score the same count as being in random order. The top
// k rows score above 0, as nearly as ties allow.
Combination<Vector, RankRule> combine_ranks(const Votes& votes, const Scores& baseline,
                                            const Scores& tie_break, const CombineOptions& options,
                                            Context& context);
Vector apply_rank_rule(const RankRule& rule, const Votes& votes, const Scores& tie_break);

}  // namespace safessl
