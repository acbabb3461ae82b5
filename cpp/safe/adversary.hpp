// The weights that the adversary of the safe step may pick: w >= 0, sum w = 1 and w <= caps.
#pragma once

#include "common/types.hpp"

namespace safessl {

class Adversary {
 public:
  // The mean gain's share of the merit: enough to choose among predictions that are equally safe,
  // and too little to trade safety for.
  static constexpr double kMeanShare = 1e-5;

  explicit Adversary(const Vector& caps);

  [[nodiscard]] const Vector& caps() const { return caps_; }
  [[nodiscard]] const Vector& center() const { return center_; }  // the caps, scaled to sum to 1
  [[nodiscard]] bool has_choice() const;                          // caps that sum to 1 leave none
  [[nodiscard]] Vector worst_weights(const Vector& gains) const;
  [[nodiscard]] double worst_case(const Vector& gains) const {
    return worst_weights(gains).dot(gains);
  }
  // `weights`, moved toward the center by the mean gain's share.
  [[nodiscard]] Vector tilt(const Vector& weights) const {
    return weights + kMeanShare * (center_ - weights);
  }
  // What the safe step maximises: the worst case, with that share of the mean gain.
  [[nodiscard]] double merit(const Vector& gains) const {
    return tilt(worst_weights(gains)).dot(gains);
  }

  // The allowed weights nearest to `point`, which are point - shift, held within 0 and the caps.
  // `shift` comes in as a guess.
  [[nodiscard]] Vector nearest(const Vector& point, double& shift) const;

 private:
  Vector caps_;
  Vector center_;
};

}  // namespace safessl
