// The float32 rows, dense or CSR, that all arithmetic runs on. Copies share their memory.
#pragma once

#include <span>

#include "common/shared_array.hpp"
#include "kernel/simd.hpp"

namespace safessl {

using IndexSpan = std::span<const Index>;

struct Rows {
  Index count = 0;
  Index columns = 0;
  SharedArray<float> values;
  SharedArray<std::int64_t> indptr;  // empty for dense rows
  SharedArray<std::int32_t> indices;
  SharedArray<float> norms;  // squared

  static Rows dense(MatrixF matrix);
  static Rows dense(Index count, Index columns, SharedArray<float> values);
  static Rows csr(Index columns, std::vector<std::int64_t> indptr,
                  std::vector<std::int32_t> indices, std::vector<float> values);

  [[nodiscard]] bool sparse() const { return !indptr.empty(); }
  // Stored entries in an average row.
  [[nodiscard]] Index row_size() const { return values.size() / std::max<Index>(count, 1); }
  [[nodiscard]] Eigen::Map<const MatrixF> matrix() const {  // dense rows only
    return {values.data(), count, columns};
  }
  [[nodiscard]] simd::RowsView view(Index begin, Index end) const;
  [[nodiscard]] Rows take(IndexSpan ids) const;
  [[nodiscard]] Rows transposed() const;

  // x_i . weights, and weights += scale * x_i
  [[nodiscard]] double dot(Index i, const double* weights) const;
  void add_to(Index i, double scale, double* weights) const;
  void prefetch(Index i) const;

  // Throws unless the arrays agree with each other; for rows that come from outside.
  void check() const;

  void fields(auto&& field) {
    field("count", count);
    field("columns", columns);
    field("values", values);
    field("indptr", indptr);
    field("indices", indices);
    field("norms", norms);
  }
};

// Throws unless these are `count` rows of `stored` entries in all: dense if `indptr` is empty.
void check_layout(Index count, Index columns, Index stored, const SharedArray<std::int64_t>& indptr,
                  const SharedArray<std::int32_t>& indices);

// begin, begin + 1, ..., end - 1
Indices range(Index begin, Index end);

}  // namespace safessl
