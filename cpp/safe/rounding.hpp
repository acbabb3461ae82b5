// From a mixture of predictions to one prediction with nearly its worst-case gain.
#pragma once

#include "safe/choices.hpp"

namespace safessl {

// The rows of one pattern whose tie-break score lies above `cut` and not above the next piece's.
struct Piece {
  Index pattern = 0;
  Index option = 0;
  double size = 0;
  double cut = -kInfinity;
  int toward = 1;   // the score is that of this class,
  int against = 0;  // less that of this one
};

// How much more the tie-break score favors class `toward` than class `against` in `row`.
inline double lean(const TieBreak& tie_break, Index row, int toward, int against) {
  if (tie_break.cols() == 0) return 0;
  if (tie_break.cols() == 1) return (toward - against) * tie_break(row, 0);
  return tie_break(row, toward) - tie_break(row, against);
}

struct LabelProblem {
  const Patterns& patterns;
  const Choices& choices;
  const LabelGains& gains;
  const Adversary& adversary;
  const TieBreak& tie_break;
};

// `shares` has each option's share of its pattern. A shared pattern is cut by the tie-break score
// where that tells its rows apart, and otherwise goes whole to the option that hurts least. A local
// search over the pieces nearest to a tie at `prices` then wins back what that lost.
// The pieces come sorted by pattern, then by cut.
std::vector<Piece> round_mixture(const LabelProblem& problem, const Vector& shares,
                                 const Vector& prices, Context& context);

}  // namespace safessl
