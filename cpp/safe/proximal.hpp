// One step of the proximal bundle method (Kiwiel, 1990) for the game in game.hpp:
//
//   minimise over the allowed w   max over cuts c of  c.w  +  |w - anchor|^2 / (2 reach)
//
// The second term keeps w near the best weights so far, where the cuts describe the game well. The
// dual has one share a cut, and the mixture of cuts m at those shares gives
//
//   w = the allowed weights nearest to  anchor - reach m
//
// The dual is climbed by moving shares between two cuts at a time, and only roughly: any shares are
// a mixture of predictions, and any w gives a bound, so the game's stopping rule stays exact.
#pragma once

#include "safe/adversary.hpp"

namespace safessl {

// Returns w, and improves `shares`, which sum to 1. `value` is the game's at `anchor`.
Vector proximal_step(const Matrix& cuts, const Adversary& adversary, const Vector& anchor,
                     double value, double reach, Vector& shares);

}  // namespace safessl
