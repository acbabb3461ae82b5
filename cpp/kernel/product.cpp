#include "kernel/product.hpp"

#include <algorithm>
#include <numeric>

namespace safessl {
namespace {

using simd::kPanel;
using Strided = Eigen::Map<MatrixF, 0, Eigen::OuterStride<>>;

constexpr Index kChunk = 96;   // rows of a tile that stays in the first-level cache
constexpr Index kBand = 1536;  // rows between two polls
// Multiply-adds that are worth a task, and so perhaps a thread.
constexpr Index kTaskWork = Index{1} << 23U;

Index rows_a_task(Index work_a_row, Index multiple) {
  return (kTaskWork / std::max<Index>(work_a_row * multiple, 1) + 1) * multiple;
}

// A few sparse rows use little of a factor, so only that is packed. The sums stay the same.
bool is_slight(const Rows& rows) { return rows.sparse() && rows.values.size() < rows.columns; }

std::span<const std::int32_t> used_columns(const Rows& rows) {
  return {rows.indices.data(), static_cast<std::size_t>(rows.indices.size())};
}

// With a column for each stored entry.
Rows compacted(Rows rows) {
  std::vector<std::int32_t> places(rows.values.size());
  std::iota(places.begin(), places.end(), 0);
  rows.columns = std::ssize(places);
  rows.indices = SharedArray<std::int32_t>::adopt(std::move(places));
  return rows;
}

MatrixF times_whole(const Rows& rows, const Eigen::Ref<const MatrixF>& factor, Context& context) {
  MatrixF out = allocate_matrix(rows.count, factor.cols());
  Panel panel;
  for (Index first = 0; first < factor.cols(); first += kPanel) {
    panel.pack_columns(factor.middleCols(first, std::min(kPanel, factor.cols() - first)));
    panel.multiply(rows, out, first, context);
  }
  return out;
}

}  // namespace

void Panel::shape(Index count, Index depth) {
  view_.count = count;
  view_.stride = simd::padded(count);
  view_.depth = depth;
  if (depth * view_.stride > capacity_) {
    capacity_ = depth * view_.stride * 5 / 4;  // sparse panels vary in depth: leave some room
    values_ = allocate_floats(capacity_);
  }
  view_.values = values_.get();
  if (count == view_.stride) return;
  for (Index k = 1; k <= depth; ++k) {
    std::fill_n(values_.get() + k * view_.stride - simd::kAlign, simd::kAlign, 0.0F);
  }
}

void Panel::pack_rows(const Eigen::Ref<const MatrixF>& rows) {
  lines_.clear();
  used_.clear();
  shape(rows.rows(), rows.cols());
  simd::table().transpose(rows.data(), rows.outerStride(), rows.rows(), rows.cols(), values_.get(),
                          view_.stride);
}

void Panel::pack_columns(const Eigen::Ref<const MatrixF>& columns) {
  lines_.clear();
  used_.clear();
  shape(columns.cols(), columns.rows());
  Strided(values_.get(), columns.rows(), columns.cols(), Eigen::OuterStride<>(view_.stride)) =
      columns;
  // Skipping trailing zeros halves the work for a triangular factor.
  while (view_.depth > 0 && columns.row(view_.depth - 1).isZero(0)) --view_.depth;
}

void Panel::pack(const Rows& rows, Index begin, Index end) {
  std::copy_n(rows.norms.data() + begin, end - begin, norms_.begin());
  if (!rows.sparse()) {
    pack_rows(rows.matrix().middleRows(begin, end - begin));
    return;
  }
  for (const std::int32_t column : used_) lines_[column] = 0;
  used_.clear();
  lines_.resize(std::max<Index>(rows.columns, 1));
  for (Index k = rows.indptr[begin]; k < rows.indptr[end]; ++k) {
    if (std::int32_t& line = lines_[rows.indices[k]]; line == 0) {
      used_.push_back(rows.indices[k]);
      line = static_cast<std::int32_t>(used_.size());
    }
  }
  shape(end - begin, std::ssize(used_) + 1);
  std::fill_n(values_.get(), view_.depth * view_.stride, 0.0F);
  for (Index i = begin; i < end; ++i) {
    for (Index k = rows.indptr[i]; k < rows.indptr[i + 1]; ++k) {
      values_.get()[lines_[rows.indices[k]] * view_.stride + i - begin] = rows.values[k];
    }
  }
}

void Panel::times(const Kernel& kernel, const simd::RowsView& left, float* out,
                  Index stride) const {
  simd::PanelView right = view_;
  right.lines = lines_.empty() ? nullptr : lines_.data();
  right.norms = norms_.data();
  simd::table().tile(kernel, left, right, out, stride);
}

void Panel::multiply(const Rows& rows, MatrixF& out, Index first, Context& context) const {
  const Index block = rows_a_task(rows.row_size() * view_.stride, kChunk);
  context.for_blocks(rows.count, block, [&](Index begin, Index end) {
    times({}, rows, begin, end, &out(begin, first), out.cols());
  });
}

void for_panels(const Rows& rows, Context& context,
                const std::function<void(Index, Index, const Panel&)>& visit) {
  constexpr Index kPanelsATask = 4;  // they share one buffer
  context.for_blocks(rows.count, kPanelsATask * kPanel, [&](Index first, Index last) {
    Panel panel;
    for (Index begin = first; begin < last; begin += kPanel) {
      context.poll();
      const Index end = std::min(begin + kPanel, last);
      panel.pack(rows, begin, end);
      visit(begin, end - begin, panel);
    }
  });
}

MatrixF cross(const Kernel& kernel, const Rows& left, const Rows& right, Context& context) {
  MatrixF out = allocate_matrix(left.count, right.count);
  std::vector<Panel> panels((right.count + kPanel - 1) / kPanel);
  const Index chunk = rows_a_task(left.row_size() * kPanel, kBand);
  const Index chunks = (left.count + chunk - 1) / chunk;
  const auto pack = [&](Index p) {
    panels[p].pack(right, p * kPanel, std::min(right.count, (p + 1) * kPanel));
  };
  if (chunks > 1) context.for_each(std::ssize(panels), pack);
  context.for_each(chunks * std::ssize(panels), [&](Index task) {
    const Index p = task % std::ssize(panels);
    const Index begin = task / std::ssize(panels) * chunk;
    if (chunks == 1) pack(p);
    panels[p].times(kernel, left, begin, std::min(left.count, begin + chunk),
                    &out(begin, p * kPanel), out.cols());
    if (chunks == 1) panels[p] = {};
  });
  return out;
}

void gram(const Kernel& kernel, const Rows& rows, float* out, Index stride, Context& context) {
  Strided matrix(out, rows.count, rows.count, Eigen::OuterStride<>(stride));
  for_panels(rows, context, [&](Index first, Index count, const Panel& panel) {
    MatrixF tile(kChunk, kPanel);
    for (Index begin = 0; begin < first; begin += kChunk) {
      const Index height = std::min(kChunk, first - begin);
      panel.times(kernel, rows, begin, begin + height, tile.data(), kPanel);
      matrix.block(begin, first, height, count) = tile.topLeftCorner(height, count);
      simd::table().transpose(tile.data(), kPanel, height, count, &matrix(first, begin), stride);
    }
    panel.times(kernel, rows, first, first + count, &matrix(first, first), stride);
  });
}

void add_expansion(const Kernel& kernel, const Rows& basis, const Eigen::Ref<const MatrixF>& coef,
                   const Rows& queries, Eigen::Ref<Matrix> out, Context& context) {
  for_panels(queries, context, [&](Index first, Index count, const Panel& panel) {
    alignas(64) std::array<float, kChunk * kPanel> tile;
    if (count < kPanel) tile.fill(0);
    MatrixF sums(coef.rows(), count);
    for (Index begin = 0; begin < basis.count; begin += kChunk) {
      const Index height = std::min(kChunk, basis.count - begin);
      panel.times(kernel, basis, begin, begin + height, tile.data(), kPanel);
      simd::table().tile(
          {}, {.count = coef.rows(), .values = coef.data() + begin, .stride = coef.outerStride()},
          {.count = count, .values = tile.data(), .stride = kPanel, .depth = height}, sums.data(),
          count);
      for (Index t = 0; t < sums.rows(); ++t)
        simd::table().add_scaled(&sums(t, 0), 1, &out(t, first), count);
    }
  });
}

MatrixF times(const Rows& rows, const Eigen::Ref<const MatrixF>& factor, Context& context) {
  if (is_slight(rows)) {
    return times_whole(compacted(rows), factor(used_columns(rows), Eigen::placeholders::all),
                       context);
  }
  return times_whole(rows, factor, context);
}

LinearMap::LinearMap(const float* weights, Vector intercept, Index columns)
    : weights_(weights, intercept.size(), columns), intercept_(std::move(intercept)) {}

Matrix LinearMap::scores(const Rows& rows, Context& context) const {
  Matrix scores = widened(products(rows, context));
  scores.rowwise() += intercept_.transpose();
  return scores;
}

MatrixF LinearMap::products(const Rows& rows, Context& context) const {
  if (is_slight(rows)) {
    const MatrixF used = weights_(Eigen::placeholders::all, used_columns(rows));
    return times_whole(compacted(rows), used.transpose(), context);
  }
  const Index outputs = weights_.rows();
  const std::vector<Panel>& panels = panels_.get([&] {
    std::vector<Panel> packed;
    for (Index t = 0; t < outputs; t += kPanel) {
      packed.emplace_back().pack_rows(weights_.middleRows(t, std::min(kPanel, outputs - t)));
    }
    return packed;
  });
  MatrixF out(rows.count, outputs);
  for (Index p = 0; p < std::ssize(panels); ++p) panels[p].multiply(rows, out, p * kPanel, context);
  return out;
}

Vector row_products(const Rows& rows, const Vector& weights, Context& context) {
  Vector out(rows.count);
  // A product in double that waits on memory is far slower than a tile's, and a row has a fixed
  // cost.
  constexpr Index kSlower = 16;
  constexpr Index kRowOverhead = 8;  // in entries
  context.for_blocks(rows.count, rows_a_task(kSlower * (rows.row_size() + kRowOverhead), kChunk),
                     [&](Index begin, Index end) {
                       for (Index i = begin; i < end; ++i) out[i] = rows.dot(i, weights.data());
                     });
  return out;
}

Matrix widened(const Eigen::Ref<const MatrixF>& matrix) {
  Matrix out(matrix.rows(), matrix.cols());
  if (matrix.outerStride() == matrix.cols()) {
    simd::table().widen(matrix.data(), matrix.size(), out.data());
    return out;
  }
  for (Index i = 0; i < out.rows(); ++i) {
    simd::table().widen(matrix.row(i).data(), out.cols(), out.row(i).data());
  }
  return out;
}

Matrix product(const Matrix& a, const Matrix& b) {
  Matrix out(a.rows(), b.cols());
  simd::table().multiply(a.data(), false, b.data(), a.rows(), b.rows(), b.cols(), out.data());
  return out;
}

Matrix inner_product(const Matrix& a, const Matrix& b) {
  Matrix out(a.cols(), b.cols());
  simd::table().multiply(a.data(), true, b.data(), a.cols(), b.rows(), b.cols(), out.data());
  return out;
}

}  // namespace safessl
