// The universum SVM (Weston, Collobert, Sinz, Bottou, Vapnik, 2006) and the tri-class SVM (Yang,
// Zhu, King, Lyu), whose unlabeled rows may belong to no class.
//
//   min 1/2 |w|^2 + sum_labeled cost_i hinge(y_i f_i) + sum_irrelevant cost_i tube(f_i)
//                 + sum_unlabeled cost_j min(hinge(|f_j|), tube(f_j) + toll_j)
//
// with tube(f) = max(0, |f| - eps). A round gives each unlabeled row the state with the least loss,
// a class or irrelevant, and solves that universum SVM, which bounds the objective from above. With
// no unlabeled rows there is one solve. Departures from the paper:
//
// - It has no tolls. Without them, relevant rows that start near the boundary stay in the tube and
//   bend w away from the very direction that parts the classes. A row's toll is proportional to the
//   share of labeled rows that resemble a class less than it does. Where resemblance does not
//   even tell the labeled rows' classes apart, all tolls are negative instead. The start holds the
//   rows without a positive toll in the tube.
// - A constant model has no unlabeled loss, so where unlabeled rows count the kernel is centered
//   and a small constant stands in for the free bias. It is counted from a share of the
//   supervised mean score, up to a half, that grows with the unlabeled rows' resemblance.
// - k > 2 classes have an output each. A row of class c wants f_c >= 1 and the others under
//   -1 / (k - 1), so that 0 is still the neutral score. Its loss is the sum over the outputs, which
//   share one state a row and one objective.
#pragma once

#include "methods/task.hpp"

namespace safessl {

struct TriClassOptions {
  double eps = 0.1;
  double relevance_prior = 1;  // scales the tolls
  bool universum = false;      // whether to take every unlabeled row as irrelevant
  // Whether to lower the costs of the unlabeled rows, and of those known to be irrelevant, until
  // their sum is at most that of the supervised fit's coefficients. A cost that suits one kernel's
  // scale would flatten w on another's.
  bool cap_unlabeled = false;
  bool cap_irrelevant = false;

  static constexpr bool kDefaults = true;
  void fields(auto&& field) {
    field("eps", eps);
    field("relevance_prior", relevance_prior);
    field("universum", universum);
    field("cap_unlabeled", cap_unlabeled);
    field("cap_irrelevant", cap_irrelevant);
  }
};

struct FittedTriClass : Fitted {
  // The relevance above which a row belongs to a class: (1 + eps) / 2, lowered by up to half as far
  // as the unlabeled rows resemble the labeled ones.
  double threshold = 0;

  void fields(auto&& field) {
    Fitted::fields(field);
    field("threshold", threshold);
  }
};

FittedTriClass fit_triclass(const Backing& backing, const Targets& targets,
                            const TriClassOptions& settings, const MethodOptions& options,
                            Context& context);

}  // namespace safessl
