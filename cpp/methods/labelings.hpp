// The labelings that a pool of separators may give the unlabeled rows, and the descent among them.
//
// A labeling gives every row exactly one class, and has an SVM for each task of one against the
// rest. Were each class to pick its own rows instead, some rows would be picked by none and others
// by two. Every SVM would then be trained to score such a row alike, and its class be left to
// chance; with many small classes that is a large share of the rows.
#pragma once

#include "methods/separators.hpp"
#include "methods/tsvm.hpp"

namespace safessl {

// A local minimum of the tasks' summed objectives.
struct Minimum : Rounds {
  Labels labels;
  std::vector<Solution> solutions;  // one a task

  [[nodiscard]] double objective() const { return curve.back(); }
  [[nodiscard]] Matrix scores() const;  // tasks x rows
};

class Labelings {
 public:
  Labelings(const Backing& backing, const Targets& targets, const SeparatorOptions& pool,
            const MethodOptions& options, Context& context);

  // The same, but allowing only labelings with these class shares.
  [[nodiscard]] Labelings with_shares(const Vector& shares) const;

  [[nodiscard]] const Indices& unlabeled() const { return tasks_.front().unlabeled; }

  // The fits of the labeled rows alone. It has no labels and no objective.
  [[nodiscard]] const Minimum& supervised() const { return supervised_; }

  // tasks x rows: the supervised scores to start from. With many classes they come from one against
  // one, since a line that parts a class from all the others is often much less accurate.
  [[nodiscard]] const Matrix& start() const { return start_; }

  // The weight of the unlabeled costs at which those rows can pull on w as hard as the labeled rows
  // do in their own fit.
  [[nodiscard]] double parity() const;

  // The allowed labeling that agrees best with `scores`, which are tasks x rows.
  [[nodiscard]] Labels relabel(const Matrix& scores) const;

  // Fits and relabels in turn, at most `max_iter` times, with the unlabeled costs times `weight`.
  void descend(Minimum& state, double weight, Index max_iter) const;

  // The functions, with intercepts at which they predict an allowed labeling.
  [[nodiscard]] std::vector<Separator> separators(const Minimum& minimum) const;

 private:
  [[nodiscard]] Labels supervised_labels() const;
  [[nodiscard]] Index positives(const Labels& labels, const Task& task) const;  // unlabeled ones
  [[nodiscard]] bool lies_in_gap(const Labels& own) const;
  void admit(const Labels& labels);
  [[nodiscard]] MatrixF of_unlabeled(const Matrix& scores) const;

  const Backing& backing_;
  const Targets& targets_;
  const MethodOptions& options_;
  Context& context_;
  std::vector<Task> tasks_;
  Minimum supervised_;
  Matrix start_;
  Index fewest_ = 0;  // two classes: the unlabeled rows that may be positive
  Index most_ = 0;
  Vector low_;  // more classes: the shares that each may have
  Vector high_;
};

}  // namespace safessl
