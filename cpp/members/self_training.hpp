// Self-training: label the nodes softly, fit those labels, and repeat. It starts from another
// fit, so that one view, such as the graph, teaches a model of another.
#pragma once

#include "members/expansion.hpp"

namespace safessl {

// By linear discriminant analysis along the ranked axes, under the covariance of all nodes.
FoldedExpansion self_trained_discriminant(const FoldedExpansion& start, const Lesson& lesson,
                                          Context& context);

// By the angle to each class's mean in the given view, seen from the mean of all nodes.
FoldedExpansion self_trained_means(const FoldedExpansion& start, const Lesson& lesson,
                                   Context& context);

// By averaging along the graph.
FoldedExpansion self_trained_graph(const FoldedExpansion& start, const Lesson& lesson,
                                   Context& context);

}  // namespace safessl
