// SVMperf: a supervised SVM for a performance measure, and its self-trained form.
//
//   min 1/2 |w|^2 + C loss(scores of the labeled rows)        loss as in multivariate.hpp
//
// by cutting_planes.hpp. The bias is a constant feature of 10 on centered rows; the paper's is one
// of 1 on raw rows.
//
// For accuracy and balanced accuracy the loss is a weighted hinge, and is solved as such with a
// free bias, one class against the rest. Macro F1 is trained likewise, and its biases are then set
// by `macro_f1_thresholds`. Under the other measures the bias ends at `best_threshold`.
//
// Where a rare class overlaps the others, a bound may be least at or next to w = 0, which says
// nothing. In place of F and precision, ROC area is then trained; under macro F1, that class is
// trained again, weighing as much as all the rest.
#pragma once

#include "methods/multivariate.hpp"
#include "methods/task.hpp"

namespace safessl {

// C is the labeled rows' cost. `options.max_iter` counts cuts.
Fitted fit_svmperf(const Backing& backing, const Targets& targets, const MeasureOptions& measure,
                   const MethodOptions& options, Context& context);

// Labels the unlabeled rows with the model and refits on all, until the labels settle or cycle, at
// most `rounds` times. A round that halves a class is undone and ends it, for such drift ends in
// one class. A ranking measure labels the prior's share of them positive.
Fitted fit_self_svmperf(const Backing& backing, const Targets& targets,
                        const MeasureOptions& measure, Index rounds, const MethodOptions& options,
                        Context& context);

}  // namespace safessl
