// Ridge regression on the columns' ranks, in which a column may count the more, the more of its
// variance lies between the classes. The kernels and the graph give every column the same room, so
// among many useless columns this is the one smooth member that finds the few that tell.
//
// It sees the ranks through their principal axes. For a wide table that pools the columns which
// vary together, such as related words.
#pragma once

#include "members/expansion.hpp"

namespace safessl {

FoldedExpansion fit_telling_columns(const Lesson& lesson, Context& context);

}  // namespace safessl
