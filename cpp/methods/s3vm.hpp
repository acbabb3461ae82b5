// The semi-supervised SVM by the concave-convex procedure (Collobert, Sinz, Weston, Bottou, 2006).
//
//   min 1/2 |w|^2 + sum_labeled cost_i hinge(y_i f_i)
//                 + sum_unlabeled cost_j min(1 - flat, hinge(|f_j|))
//   subject to mean_unlabeled f = the balance
//
// The unlabeled loss is a tube of width 1 less a tube of width `flat`. A round replaces the second
// by its tangent, which bounds the objective from above, and solves. The balance constraint is met
// by centering the kernel on the unlabeled rows and fixing the bias. Rounds stop when the tangents
// repeat or the objective falls by less than the share `tol`. Unlike in the paper, a few rounds at
// each of Task::cost_steps come first, which end in a lower minimum.
#pragma once

#include "methods/task.hpp"

namespace safessl {

// The mean score of the unlabeled rows.
enum class Balance : std::uint8_t {
  // The supervised SVM's; if the share is known, after a shift that makes that share positive,
  // and no nearer to 0 than the mean label, since few labels give scores that are too small.
  scores,
  // The paper's mean label, 2 share - 1. Scores go beyond +-1, so it overstates a small class.
  labels,
};
constexpr auto names(Balance /*tag*/) { return std::array{"scores", "labels"}; }

struct S3vmOptions {
  double flat = 0.2;
  Balance balance = Balance::scores;

  static constexpr bool kDefaults = true;
  void fields(auto&& field) {
    field("flat", flat);
    field("balance", balance);
  }
};

Fitted fit_s3vm(const Backing& backing, const Targets& targets, const S3vmOptions& settings,
                const MethodOptions& options, Context& context);

}  // namespace safessl
