// Harmonic propagation (Zhu, Ghahramani and Lafferty, 2003) on the survey's tight graph: labeled
// nodes keep their class, and every other node is the weighted mean of its few closest neighbors.
// It follows curves that are too thin and too many for the graph's eigenvectors.
#pragma once

#include "members/expansion.hpp"

namespace safessl {

FoldedExpansion propagate(const Lesson& lesson, Context& context);

}  // namespace safessl
