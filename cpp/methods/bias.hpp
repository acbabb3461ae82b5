// A kernel for the methods that cannot have a free bias.
#pragma once

#include "kernel/backing.hpp"

namespace safessl {

// K(i, i)
double diagonal(const Operator& kernel, Index i, Context& context);

// `base`, centered on all its rows, plus a tenth of the labeled ones' variance in feature space.
// That constant is a regularized bias: a few labels move it little, and many as far as they need.
Centered without_bias(const Operator& base, IndexSpan labeled, Context& context);

}  // namespace safessl
