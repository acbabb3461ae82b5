// The form of the kernel, linear and graph members:
//
//   f(x) = sum_anchors a_i rbf(given_i, given(x)) + sum_anchors b_i rbf(ranked_i, ranked(x))
//          + u . given(x) + w . linear(x) + the weighted mean of v over x's nearest nodes +
//          constant
#pragma once

#include "members/lesson.hpp"

namespace safessl {

// Each term has a column for each output, or is empty if the member does not use it.
struct Expansion {
  MatrixF given;    // a
  MatrixF ranked;   // b
  MatrixF columns;  // u
  MatrixF linear;   // w
  MatrixF nodes;    // v
  MatrixF constant;

  [[nodiscard]] MatrixF scores(const Batch& batch, Context& context) const;

  void fields(auto&& field) {
    field("given", given);
    field("ranked", ranked);
    field("columns", columns);
    field("linear", linear);
    field("nodes", nodes);
    field("constant", constant);
  }
};

// An expansion for every fold, and its scores of the lesson's sample. Each fold's scores have a
// root mean square of 1, and a row's add up to 0.
struct FoldedExpansion {
  Expansion function;
  MatrixF scores;

  // Centers and scales `raw` to be so.
  FoldedExpansion(Expansion raw, const Lesson& lesson, Context& context);

  // Becomes (1 - share) this + share other, no longer of unit scale.
  void mix_in(const FoldedExpansion& other, float share);
  void rescale(const Folds& folds);
  [[nodiscard]] Fit<Expansion> unfold(const Lesson& lesson, Context& context) const;
};

// For each column of folded `scores`, the factor that gives its fold a root mean square of 1.
RowF unit_scales(const MatrixF& scores, const Folds& folds);

}  // namespace safessl
