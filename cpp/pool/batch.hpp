// Some rows as the members see them. What is costly is computed when a member first asks for it,
// and is then shared by all of them, on any thread.
#pragma once

#include "common/lazy.hpp"
#include "pool/views.hpp"

namespace safessl {

inline constexpr Kernel kRbf{.form = Form::rbf};

// The labeled rows, on which kernel functions are centered.
struct Anchors {
  Rows given;
  Rows ranked;

  void fields(auto&& field) {
    field("given", given);
    field("ranked", ranked);
  }
};

// The rbf kernel between some rows and the anchors, in one view.
class AnchorKernel {
 public:
  static constexpr Index kMostStored = 1024;  // with more anchors, its values are never held

  AnchorKernel(Rows rows, Rows anchors);

  // The kernel times `coef`, which has a row for each anchor.
  [[nodiscard]] MatrixF times(const MatrixF& coef, Context& context) const;

 private:
  Rows rows_;
  Rows anchors_;
  Lazy<Rows> stored_;
};

class Batch {
 public:
  // `averaging` is given if it is known already.
  Batch(Views views, const Anchors& anchors, Features own, std::optional<Rows> averaging = {});

  [[nodiscard]] Index count() const { return features.linear.count; }
  [[nodiscard]] const Neighbors& neighbors(Context& context) const;
  // rows x nodes: each row's weights on its neighbors, which add up to 1.
  [[nodiscard]] const Rows& averaging(Context& context) const;

  Features features;
  AnchorKernel given;
  AnchorKernel ranked;

 private:
  Views views_;
  Lazy<Neighbors> neighbors_;
  Lazy<Rows> averaging_;
};

}  // namespace safessl
