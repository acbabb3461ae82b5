// The measures of labels, as a choice of one option a vote pattern.
//
// An option is a class that a row may take, and its set is the candidates who vote for that class.
// The counts t have an entry for each candidate and a last one. A row that takes an option adds the
// option's factor to the last entry, and to that of each candidate in the set.
//
//   accuracy      The factor is `penalty` for the baseline's class and 1 for the others, so
//                 g = (t - the baseline's t) / rows.
//   fbeta         Class 1 has factor 1, and class 0 factor 0. So t_i is the true positives if
//                 candidate i is right, the last entry is the predicted positives c, and with P_i
//                 positives F_i = (1 + beta^2) t_i / (c + beta^2 P_i), or 0 if there are none.
//   class means   Each class has a group of such counts, with factor 1. Balanced accuracy is the
//                 mean of t_i / P_i over the classes that candidate i gives. Macro F1 is the mean
//                 of F_i over those that it or the prediction gives. Both are as in scikit-learn.
//
// Except under fbeta, a row takes only a class that the baseline or some candidate gives it.
#pragma once

#include "safe/combine.hpp"

namespace safessl {

class Choices {
 public:
  // `groups` is the number of classes under a class mean, and otherwise 1.
  Choices(const Patterns& patterns, Measure measure, double penalty, Index groups);

  // The options of pattern p are [first(p), first(p + 1)), the baseline's leading.
  [[nodiscard]] Index first(Index p) const { return first_[p]; }
  [[nodiscard]] Index count() const { return std::ssize(label_); }
  [[nodiscard]] Index groups() const { return std::ssize(groups_); }
  [[nodiscard]] int label(Index option) const { return label_[option]; }
  [[nodiscard]] Vector worth_per_row(const Vector& prices) const;
  // The best response: each pattern's option of most worth, the baseline's at a tie.
  [[nodiscard]] Indices best(const Vector& prices) const;
  [[nodiscard]] Indices baseline() const { return {first_.begin(), first_.end() - 1}; }
  // The counts when sizes[i] rows take options[i].
  [[nodiscard]] Vector counts(const Indices& options, const Vector& sizes) const;
  // Adds `rows` rows that take `option` to `counts`; takes them away if negative.
  void add(Index option, double rows, Vector& counts) const;
  // What one row that takes `option` adds to the gains.
  [[nodiscard]] Vector gains_per_row(Index option, const LinearGains& gains) const;

 private:
  struct Group {
    VoterSets sets;
    Indices options;  // of each set
  };

  [[nodiscard]] Index group_of(Index option) const { return groups() == 1 ? 0 : label_[option]; }
  [[nodiscard]] Vector counts_per_row(Index option) const;  // in its own group

  Index width_;  // the counts in a group
  std::vector<Group> groups_;
  Indices first_;
  std::vector<int> label_;
  std::vector<double> factor_;
  Indices set_;  // each option's place in its group
};

// The gain over the baseline if each candidate is right, as a function of the counts.
class LabelGains {
 public:
  LabelGains(const Patterns& patterns, const Choices& choices, const CombineOptions& options);

  [[nodiscard]] bool is_linear() const {
    return measure_ == Measure::accuracy || measure_ == Measure::balanced_accuracy;
  }
  [[nodiscard]] Vector at(const Vector& counts) const { return values(counts) - baseline_; }
  [[nodiscard]] LinearGains tangent(const Vector& counts) const;

 private:
  [[nodiscard]] Vector values(const Vector& counts) const;
  // How many classes each candidate's mean is over.
  [[nodiscard]] Eigen::ArrayXd classes_averaged(const Vector& counts) const;

  Measure measure_;
  double rows_;
  double beta_squared_;
  Matrix positives_;  // P, one row a group
  Vector baseline_;   // the baseline's value under each candidate
};

}  // namespace safessl
