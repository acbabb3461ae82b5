// Gram blocks and matrix products, all on the one tile routine.
#pragma once

#include "common/context.hpp"
#include "common/lazy.hpp"
#include "kernel/rows.hpp"

namespace safessl {

using simd::Form;
using simd::Kernel;

// Up to simd::kPanel rows, transposed for the right side of a product. Sparse rows keep only the
// columns that they use, and then pair with a sparse left side only.
class Panel {
 public:
  void pack(const Rows& rows, Index begin, Index end);
  // These two are for dot products only: of a matrix's rows, and of its columns.
  void pack_rows(const Eigen::Ref<const MatrixF>& rows);
  void pack_columns(const Eigen::Ref<const MatrixF>& columns);

  // Writes the dot products of all `rows` to the columns of `out` from `first` on, in parallel.
  void multiply(const Rows& rows, MatrixF& out, Index first, Context& context) const;

  // out[i * stride + j] = kernel(row begin + i of `left`, packed row j)
  void times(const Kernel& kernel, const Rows& left, Index begin, Index end, float* out,
             Index stride) const {
    times(kernel, left.view(begin, end), out, stride);
  }
  void times(const Kernel& kernel, const simd::RowsView& left, float* out, Index stride) const;

 private:
  // Makes room for `count` rows of `depth` columns, with zeros in the lanes past them.
  void shape(Index count, Index depth);

  simd::PanelView view_;
  std::shared_ptr<float> values_;
  Index capacity_ = 0;
  std::array<float, simd::kPanel> norms_{};
  std::vector<std::int32_t> lines_;  // line 0 is all zeros
  std::vector<std::int32_t> used_;
};

// Calls visit(first row, row count, panel) for every panel of `rows`, in parallel.
void for_panels(const Rows& rows, Context& context,
                const std::function<void(Index, Index, const Panel&)>& visit);

// kernel(left row i, right row j) at (i, j). If `right` is sparse, `left` must be too.
MatrixF cross(const Kernel& kernel, const Rows& left, const Rows& right, Context& context);

// The Gram matrix of `rows`, computing half of it, into rows `stride` apart.
void gram(const Kernel& kernel, const Rows& rows, float* out, Index stride, Context& context);

// out(t, j) += sum_i coef(t, i) * kernel(basis row i, query row j), without storing the kernel.
void add_expansion(const Kernel& kernel, const Rows& basis, const Eigen::Ref<const MatrixF>& coef,
                   const Rows& queries, Eigen::Ref<Matrix> out, Context& context);

// rows * factor.
MatrixF times(const Rows& rows, const Eigen::Ref<const MatrixF>& factor, Context& context);

// The functions row . weights.row(t) + intercept_t. It borrows the weights, and packs them once for
// any number of blocks of rows, on any threads.
class LinearMap {
 public:
  LinearMap(const float* weights, Vector intercept, Index columns);

  // rows x outputs
  [[nodiscard]] Matrix scores(const Rows& rows, Context& context) const;

 private:
  [[nodiscard]] MatrixF products(const Rows& rows, Context& context) const;

  Eigen::Map<const MatrixF> weights_;
  Vector intercept_;
  Lazy<std::vector<Panel>> panels_;
};

// rows * weights, summed in double.
Vector row_products(const Rows& rows, const Vector& weights, Context& context);

// Much faster than Eigen's cast.
Matrix widened(const Eigen::Ref<const MatrixF>& matrix);

// a * b and a' * b on this CPU's level.
Matrix product(const Matrix& a, const Matrix& b);
Matrix inner_product(const Matrix& a, const Matrix& b);

}  // namespace safessl
