// From a member's scores to probabilities: softmax(slope * scores + offsets).
#pragma once

#include "common/context.hpp"
#include "pool/goal.hpp"

namespace safessl {

struct Calibration {
  double slope = 1;
  Vector offsets;

  [[nodiscard]] Logits logits(const Logits& scores) const {
    return (slope * scores).rowwise() + offsets.transpose().array();
  }

  void fields(auto&& field) {
    field("slope", slope);
    field("offsets", offsets);
  }
};

// The most probable calibration, given scores of rows that the member did not see. It maximizes
//
//   weighted log likelihood + shape * (log slope - slope / usual) - |offsets - log_prior|^2 / (2
//   variance)
//
// by Newton's method, with a diagonal bound on the offsets' curvature so that many classes stay
// cheap. The prior matters with few labels: a member that got all ten right is not
// certain, and one that got none right is merely useless, so that the class ratio decides for it.
Calibration calibrate(const Logits& held_out, const Labels& labels, const Vector& weights,
                      const Vector& log_prior, Context& context);

}  // namespace safessl
