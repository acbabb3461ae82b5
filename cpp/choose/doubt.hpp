// How much a model stands to learn from each row's label.
#pragma once

#include "common/types.hpp"

namespace safessl {

// 1 less the lead of the most probable class over the next, times the expected stake of the row's
// class. No row's doubt is 0, since a model can be sure and wrong.
VectorF doubts(const Eigen::Ref<const Matrix>& logits, const Vector& stakes);

}  // namespace safessl
