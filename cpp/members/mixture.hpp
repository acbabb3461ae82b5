// A mixture of round Gaussians along the main axes, with several components a class. It is fitted
// to all rows without their labels, which then say by ridge regression what each component holds.
#pragma once

#include "members/expansion.hpp"

namespace safessl {

struct GaussianMixture {
  // A row's shares in the components are softmax(ranked(x) * slopes + offsets).
  MatrixF slopes;  // main axes x components
  VectorF offsets;
  MatrixF values;  // components x classes

  [[nodiscard]] MatrixF scores(const Batch& batch, Context& context) const;

  void fields(auto&& field) {
    field("slopes", slopes);
    field("offsets", offsets);
    field("values", values);
  }
};

Fit<GaussianMixture> fit_mixture(const Lesson& lesson, Context& context);

}  // namespace safessl
