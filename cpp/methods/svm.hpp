// The supervised SVM, as in LIBSVM: a free bias, and one against one for many classes.
//
//   min 1/2 |w|^2 + sum_labeled cost_i max(0, 1 - y_i f_i)
#pragma once

#include <variant>

#include "methods/pairwise.hpp"
#include "methods/task.hpp"

namespace safessl {

// The signs are scikit-learn's: the score of two classes is positive for the second, and with more
// classes each pair's is positive for its first.
struct FittedSvm {
  std::variant<Model, PairwiseModel> model;  // for two classes, and for more
  Indices support;                           // the rows that any pair uses, class after class
  Indices n_support;                         // of each class
  Matrix dual_coef;                          // in LIBSVM's layout; see coef_row
  BackingKind backing = BackingKind::gram;
  double gamma = 1;
  Status status = Status::converged;  // only if every pair converged
  // One entry a pair. These are arrays because a thousand classes make half a million pairs.
  Vector objectives;
  Vector violations;
  Eigen::VectorX<Index> iterations;

  void fields(auto&& field) {
    field("model", model);
    field("support", support);
    field("n_support", n_support);
    field("dual_coef", dual_coef);
    field("backing", backing);
    field("gamma", gamma);
    field("status", status);
    field("objectives", objectives);
    field("violations", violations);
    field("iterations", iterations);
  }
};

// Fits the labeled rows of `space`.
FittedSvm fit_svm(const Space& space, const Targets& targets, const KernelOptions& kernel,
                  const SolverOptions& options, Context& context);

}  // namespace safessl
