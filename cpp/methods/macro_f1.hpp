// A threshold for each class's score, set so that the classes of the highest scores have a high
// macro F1. One class at a time gets its best threshold, until none moves: a local optimum.
#pragma once

#include "common/context.hpp"

namespace safessl {

// `scores` has a column a class, and `labels` a class for each row. The classes before `first` keep
// a threshold of 0, and so does any other unless that raises the measure.
Vector macro_f1_thresholds(Matrix scores, const Labels& labels, Index first, Context& context);

}  // namespace safessl
