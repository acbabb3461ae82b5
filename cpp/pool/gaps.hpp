// A few labels cannot tell a boundary in a gap from one through a cluster, but the other rows can.
#pragma once

#include "pool/folds.hpp"
#include "pool/poll.hpp"
#include "pool/survey.hpp"

namespace safessl {

// Each member's further credit, in labels, for `weigh`. A member earns it if it gets every label
// right and parts almost no neighbors, where the first member parts many more. Beside a member
// that parts still fewer, it earns less in proportion.
Vector gap_credits(const std::vector<MemberScores>& members, const Folds& folds,
                   const Survey& survey);

}  // namespace safessl
