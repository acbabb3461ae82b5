#include "kernel/rows.hpp"

#include <algorithm>
#include <numeric>

namespace safessl {
namespace {

Index start(const Rows& rows, Index i) { return rows.sparse() ? rows.indptr[i] : i * rows.columns; }

Rows with_norms(Rows rows) {
  VectorF norms(rows.count);
  for (Index i = 0; i < rows.count; ++i) {
    const Index begin = start(rows, i);
    norms[i] = VectorF::Map(rows.values.data() + begin, start(rows, i + 1) - begin).squaredNorm();
  }
  rows.norms = SharedArray<float>::adopt(std::move(norms));
  return rows;
}

}  // namespace

Rows Rows::dense(MatrixF matrix) {
  const Index n = matrix.rows();
  const Index d = matrix.cols();
  return dense(n, d, SharedArray<float>::adopt(std::move(matrix)));
}

Rows Rows::dense(Index count, Index columns, SharedArray<float> values) {
  return with_norms({count, columns, std::move(values), {}, {}, {}});
}

Rows Rows::csr(Index columns, std::vector<std::int64_t> indptr, std::vector<std::int32_t> indices,
               std::vector<float> values) {
  const Index n = std::ssize(indptr) - 1;
  return with_norms({n,
                     columns,
                     SharedArray<float>::adopt(std::move(values)),
                     SharedArray<std::int64_t>::adopt(std::move(indptr)),
                     SharedArray<std::int32_t>::adopt(std::move(indices)),
                     {}});
}

simd::RowsView Rows::view(Index begin, Index end) const {
  return {.count = end - begin,
          .values = values.data() + (sparse() ? 0 : begin * columns),
          .stride = columns,
          .indptr = sparse() ? indptr.data() + begin : nullptr,
          .indices = indices.data(),
          .norms = norms.data() + begin};
}

Rows Rows::take(IndexSpan ids) const {
  if (!sparse()) return dense(matrix()(ids, Eigen::placeholders::all));
  std::vector<std::int64_t> starts{0};
  for (const Index i : ids) starts.push_back(starts.back() + indptr[i + 1] - indptr[i]);
  std::vector<std::int32_t> taken_indices;
  std::vector<float> taken;
  taken_indices.reserve(starts.back());
  taken.reserve(starts.back());
  for (const Index i : ids) {
    taken_indices.insert(taken_indices.end(), indices.data() + indptr[i],
                         indices.data() + indptr[i + 1]);
    taken.insert(taken.end(), values.data() + indptr[i], values.data() + indptr[i + 1]);
  }
  return csr(columns, std::move(starts), std::move(taken_indices), std::move(taken));
}

Rows Rows::transposed() const {
  if (!sparse()) {
    MatrixF flipped(columns, count);
    simd::table().transpose(values.data(), columns, count, columns, flipped.data(), count);
    return dense(std::move(flipped));
  }
  std::vector<std::int64_t> starts(columns + 1);
  for (Index k = 0; k < indices.size(); ++k) ++starts[indices[k] + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<std::int64_t> next = starts;
  std::vector<std::int32_t> flipped_indices(indices.size());
  std::vector<float> flipped(indices.size());
  for (Index i = 0; i < count; ++i) {
    for (Index k = indptr[i]; k < indptr[i + 1]; ++k) {
      const Index at = next[indices[k]]++;
      flipped_indices[at] = static_cast<std::int32_t>(i);
      flipped[at] = values[k];
    }
  }
  return csr(count, std::move(starts), std::move(flipped_indices), std::move(flipped));
}

double Rows::dot(Index i, const double* weights) const {
  if (!sparse()) return simd::table().dot(values.data() + i * columns, weights, columns);
  std::array<double, 4> sums{};  // separate sums do not wait for each other
  Index k = indptr[i];
  for (; k + 4 <= indptr[i + 1]; k += 4) {
#pragma GCC unroll 4
    for (Index s = 0; s < 4; ++s) sums[s] += values[k + s] * weights[indices[k + s]];
  }
  for (; k < indptr[i + 1]; ++k) sums[0] += values[k] * weights[indices[k]];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

void Rows::add_to(Index i, double scale, double* weights) const {
  if (!sparse()) {
    simd::table().add_scaled(values.data() + i * columns, scale, weights, columns);
    return;
  }
  for (Index k = indptr[i]; k < indptr[i + 1]; ++k) weights[indices[k]] += scale * values[k];
}

void Rows::prefetch(Index i) const {
  constexpr Index kCacheLine = 16;  // floats
  constexpr Index kHead = 256;      // the processor fetches the rest of a long row by itself
  const Index begin = start(*this, i);
  const Index end = std::min(start(*this, i + 1), begin + kHead);
  for (Index k = begin; k < end; k += kCacheLine) {
    __builtin_prefetch(values.data() + k);
    if (sparse()) __builtin_prefetch(indices.data() + k);
  }
}

void Rows::check() const {
  check_layout(count, columns, values.size(), indptr, indices);
  require(norms.size() == count, "there are ", norms.size(), " norms for ", count, " rows");
}

void check_layout(Index count, Index columns, Index stored, const SharedArray<std::int64_t>& indptr,
                  const SharedArray<std::int32_t>& indices) {
  constexpr Index kMost = std::numeric_limits<std::int32_t>::max();
  require(count >= 0 && count < kMost && columns >= 0 && columns < kMost, "a matrix of ", count,
          " x ", columns, " is out of range: each side must be under ", kMost);
  if (indptr.empty()) {
    require(stored == count * columns, stored, " values do not fill ", count, " x ", columns);
    return;
  }
  const auto used = Eigen::Map<const Eigen::VectorXi>(indices.data(), indices.size());
  require(indptr.size() == count + 1 && indptr[0] == 0 && indptr[count] == stored &&
              std::is_sorted(indptr.data(), indptr.data() + count + 1) &&
              indices.size() == stored &&
              (stored == 0 || (used.minCoeff() >= 0 && used.maxCoeff() < columns)),
          "the sparse matrix is corrupt: its indices do not fit its shape");
}

Indices range(Index begin, Index end) {
  Indices ids(end - begin);
  std::iota(ids.begin(), ids.end(), begin);
  return ids;
}

}  // namespace safessl
