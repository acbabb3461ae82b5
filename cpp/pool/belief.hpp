// How far to believe each given label, by what the members say of it while it is held out.
#pragma once

#include "pool/folds.hpp"
#include "pool/poll.hpp"

namespace safessl {

// A factor for each label's weight, with a mean of 1 in each class. There is none unless many
// labels are clearly contradicted, being far less probable than a class picked by chance, and fewer
// narrowly: where classes overlap, most contradictions are narrow, and those labels are right.
std::optional<Vector> believe_labels(const std::vector<MemberScores>& members,
                                     const Vector& credits, const Folds& folds, Context& context);

}  // namespace safessl
