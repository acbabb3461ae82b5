// Plain data, shared by the solver and by its inner loop, which is built once a CPU level.
#pragma once

namespace safessl {

// A row's convex piecewise-linear loss, as its dual variable c sees it: c lies in [lower, upper],
// and the row's score is drawn to `below` while c < knot and to `above` while c > knot.
struct Loss {
  double lower = 0;
  double knot = 0;
  double upper = 0;
  double below = 0;
  double above = 0;

  [[nodiscard]] double target_up(double c) const { return c < knot ? below : above; }
  [[nodiscard]] double target_down(double c) const { return c > knot ? above : below; }
  [[nodiscard]] double stop_up(double c) const { return c < knot ? knot : upper; }
  [[nodiscard]] double stop_down(double c) const { return c > knot ? knot : lower; }
};

}  // namespace safessl
