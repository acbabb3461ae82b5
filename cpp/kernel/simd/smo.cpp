// SMO on a small dense problem (see solver/solver.hpp for the problem itself).
//
//   up_i   = (target just above c_i) - f_i, what raising c_i gains; -kFar at the upper end
//   down_i = (target just below c_i) - f_i, what lowering c_i costs; +kFar at the lower end
//
// With the sum kept, a step raises i = argmax up and lowers the j that maximises
// (up_i - down_j)^2 / eta, eta = K_ii + K_jj - 2 K_ij, until max up - min down < tol. Otherwise it
// moves the one variable with the largest up or -down. up and down are floats, which is enough
// because the caller recomputes them in double between calls.
#include <algorithm>

#include "kernel/simd/pack.hpp"

namespace safessl::simd {
namespace {

constexpr float kFar = 1e30F;
constexpr float kFlat = 1e-12F;  // the curvature taken for duplicate rows

// The position of the largest value seen. Each value carries its position in its lowest bits, so
// one vector maximum tracks both.
class ArgMax {
 public:
  void see(Pack values, IntPack positions) {
    best_ =
        larger(std::bit_cast<Pack>((std::bit_cast<IntPack>(values) & ~kMask) | positions), best_);
  }
  [[nodiscard]] Index position() const {
    return std::bit_cast<std::int32_t>(lanes(best_).maxCoeff()) & kMask;
  }

 private:
  static constexpr std::int32_t kMask = kMaxSubproblem - 1;
  Pack best_ = splat(-4 * kFar);
};

class Smo {
 public:
  explicit Smo(const Subproblem& problem) : p_(problem), stride_(padded(problem.size)) {
    for (Index i = 0; i < stride_; ++i) {
      up_[i] = -2 * kFar;
      down_[i] = 2 * kFar;
      diagonal_[i] = i < p_.size ? row(i)[i] : 1;
      if (i < p_.size) refresh(i, p_.scores[i]);
    }
    shift(0, 0, 0, 0);
  }

  bool step_pair() {
    const Index i = highest_;
    if (!(up_[i] - down_[lowest_] > p_.tol)) return false;
    const Index j = partner(i);
    const double eta = std::max(diagonal_[i] + diagonal_[j] - 2 * row(i)[j], kFlat);
    const double step = std::min({(up_[i] - down_[j]) / eta, room_up(i), room_down(j)});
    raise(i, step);
    lower(j, step);
    shift(i, step, j, -step);
    return true;
  }

  bool step_single() {
    const bool rise = up_[highest_] > -down_[lowest_];
    const Index i = rise ? highest_ : lowest_;
    const double slope = rise ? up_[i] : -down_[i];
    if (!(slope > p_.tol)) return false;
    const double step =
        std::min(slope / std::max(diagonal_[i], kFlat), rise ? room_up(i) : room_down(i));
    rise ? raise(i, step) : lower(i, step);
    shift(i, rise ? step : -step, i, 0);
    return true;
  }

 private:
  [[nodiscard]] const float* row(Index i) const { return p_.gram + i * stride_; }
  [[nodiscard]] double room_up(Index i) const {
    return p_.losses[i].stop_up(p_.coef[i]) - p_.coef[i];
  }
  [[nodiscard]] double room_down(Index i) const {
    return p_.coef[i] - p_.losses[i].stop_down(p_.coef[i]);
  }

  void refresh(Index i, double score) {
    const Loss& loss = p_.losses[i];
    const double c = p_.coef[i];
    up_[i] = c < loss.upper ? static_cast<float>(loss.target_up(c) - score) : -kFar;
    down_[i] = c > loss.lower ? static_cast<float>(loss.target_down(c) - score) : kFar;
  }

  // A step that uses all the room lands exactly on the breakpoint.
  void raise(Index i, double step) {
    const double score = p_.losses[i].target_up(p_.coef[i]) - up_[i];
    p_.coef[i] = step < room_up(i) ? p_.coef[i] + step : p_.losses[i].stop_up(p_.coef[i]);
    refresh(i, score);
  }

  void lower(Index i, double step) {
    const double score = p_.losses[i].target_down(p_.coef[i]) - down_[i];
    p_.coef[i] = step < room_down(i) ? p_.coef[i] - step : p_.losses[i].stop_down(p_.coef[i]);
    refresh(i, score);
  }

  void for_packs(auto visit) const {
    IntPack positions{};
    for (int lane = 0; lane < kWidth; ++lane) positions[lane] = lane;
    const Index end = stride_;
    for (Index k = 0; k < end; k += kWidth, positions += static_cast<int>(kWidth)) {
      visit(k, positions);
    }
  }

  [[nodiscard]] Index partner(Index i) const {
    ArgMax best;
    const float* kernel = row(i);
    for_packs([&, up = up_[i], own = diagonal_[i]](Index k, IntPack positions) {
      const Pack slope = larger(up - load(&down_[k]), Pack{});
      const Pack eta = larger(own + load(&diagonal_[k]) - 2 * load(kernel + k), splat(kFlat));
      best.see(slope * slope / eta, positions);
    });
    const Index j = best.position();
    return down_[j] < up_[i] ? j : lowest_;  // the gains can underflow or overflow
  }

  // Adds two kernel rows to the scores, and finds the next extremes in the same pass.
  void shift(Index i, double step_i, Index j, double step_j) {
    ArgMax highest;
    ArgMax lowest;
    const auto a = static_cast<float>(step_i);
    const auto b = static_cast<float>(step_j);
    for_packs([&, row_i = row(i), row_j = row(j)](Index k, IntPack positions) {
      const Pack change = a * load(row_i + k) + b * load(row_j + k);
      const Pack up = load(&up_[k]) - change;
      const Pack down = load(&down_[k]) - change;
      store(&up_[k], up);
      store(&down_[k], down);
      highest.see(up, positions);
      lowest.see(-down, positions);
    });
    highest_ = std::min(highest.position(), p_.size - 1);
    lowest_ = std::min(lowest.position(), p_.size - 1);
  }

  alignas(64) std::array<float, kMaxSubproblem> up_;
  alignas(64) std::array<float, kMaxSubproblem> down_;
  alignas(64) std::array<float, kMaxSubproblem> diagonal_;
  Subproblem p_;
  Index stride_;
  Index highest_ = 0;
  Index lowest_ = 0;
};

}  // namespace

Index smo(const Subproblem& problem) {
  Smo solver(problem);
  Index steps = 0;
  while (steps < problem.max_steps &&
         (problem.keep_sum ? solver.step_pair() : solver.step_single())) {
    ++steps;
  }
  return steps;
}

}  // namespace safessl::simd
