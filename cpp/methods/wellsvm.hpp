// WellSVM: the objective of tsvm.hpp, started from the convex relaxation of relaxation.hpp.
//
// The relaxation gives a mixture of labelings, and so scores but no labels. Those scores and the
// supervised SVM's are each refined by label switching, and the lower objective wins. Departures
// from the paper: the relaxation runs at the first of Task::cost_steps and the refinement, which
// has a free bias, through all of them; and on many rows only the winner's refinement sees them
// all, since a mixture of kernels has no explicit features to run on.
#pragma once

#include "methods/task.hpp"

namespace safessl {

Fitted fit_wellsvm(const Backing& backing, const Targets& targets, const MethodOptions& options,
                   Context& context);

}  // namespace safessl
