// The transductive SVM by label switching (Joachims, 1999; Sindhwani and Keerthi, 2006).
//
//   min 1/2 |w|^2 + sum_i cost_i hinge(y_i f_i)
//
// over f and over the unlabeled rows' y, a fixed number of which are positive. For a given f the
// best labels are the top-scoring rows, so one sort does all the switches. The unlabeled costs
// rise in steps to their final value; the papers take some 30 steps of 1.5 from a fixed start, and
// this takes the few of Task::cost_steps, which find solutions as good.
//
// Where the number is counted on the labeled rows, the smaller side may exceed it by one standard
// error. It may not fall short, since the objective favors lopsided labelings anyway.
#pragma once

#include "methods/task.hpp"

namespace safessl {

// The course of a descent that fits and relabels in turn.
struct Rounds {
  std::vector<double> curve;  // the objective after each fit
  bool finished = false;

  // `fit()` fits `labels` and returns the objective, and `relabel()` returns the labels that the
  // fit suggests. Stops when they repeat or the objective stalls, and leaves those last fitted.
  void alternate(auto& labels, const auto& fit, const auto& relabel, const MethodOptions& options) {
    curve.clear();
    for (;;) {
      curve.push_back(fit());
      auto next = relabel();
      finished =
          next == labels || (curve.size() > 1 && options.stalled(curve.end()[-2], curve.back()));
      if (finished || std::ssize(curve) >= options.max_iter) return;
      labels = std::move(next);
    }
  }
};

// The state of label switching.
struct Switching : Rounds {
  Vector labeling;
  Solution solution;  // its start, and then the fit of `labeling`

  // Descends from the labels that `scores` give, with the unlabeled costs times each of `weights`
  // in turn. `problem` gives the kernel and the bias, and is left holding the last losses. Returns
  // the number of fits.
  Index anneal(Problem& problem, const Task& task, const Vector& scores,
               const std::vector<double>& weights, const MethodOptions& options, Context& context);

  // Solves that problem to full precision.
  Separator finish(const Problem& problem, Index rounds, const MethodOptions& options,
                   Context& context);
};

Fitted fit_tsvm(const Backing& backing, const Targets& targets, const MethodOptions& options,
                Context& context);

}  // namespace safessl
