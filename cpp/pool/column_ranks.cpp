#include "pool/column_ranks.hpp"

#include <algorithm>

namespace safessl {

static_assert(ColumnRanks::kKnots <= simd::kMostKnots);

ColumnRanks ColumnRanks::make(const Rows& rows, Context& context) {
  const Index n = rows.count;
  const Rows columns = rows.transposed();
  MatrixF knots(rows.columns, kKnots);
  MatrixF levels(rows.columns, kKnots);
  context.for_blocks(rows.columns, 64, [&](Index begin, Index end) {
    Eigen::RowVectorXf sorted;
    for (Index j = begin; j < end; ++j) {
      sorted = columns.matrix().row(j);
      const float least = sorted.minCoeff();
      // The least value often fills most of a column, and needs no sorting.
      std::sort(std::partition(sorted.begin(), sorted.end(), [&](float x) { return x == least; }),
                sorted.end());
      const float width = std::max(sorted[n - 1] - least, std::numeric_limits<float>::min());
      for (Index k = 0; k < kKnots; ++k) {
        const float knot = sorted[k * (n - 1) / (kKnots - 1)];
        const auto [first, last] = std::equal_range(sorted.begin(), sorted.end(), knot);
        const Index twice_rank = (first - sorted.begin()) + (last - sorted.begin());
        knots(j, k) = knot;
        levels(j, k) =
            static_cast<float>(twice_rank) / static_cast<float>(2 * n) + (knot - least) / width;
      }
    }
  });
  return {SharedArray<float>::adopt(std::move(knots)),
          SharedArray<float>::adopt(std::move(levels))};
}

Rows ColumnRanks::apply(const Rows& rows) const {
  require(!rows.sparse() && knots.size() == rows.columns * kKnots && levels.size() == knots.size(),
          "the model's arrays do not fit each other or X");
  MatrixF out(rows.count, rows.columns);
  // A patch of rows x columns is transposed, so that a vector holds values of one column.
  constexpr Index kHeight = 4 * simd::kPanel;
  constexpr Index kWidth = simd::kAlign;
  alignas(64) std::array<float, kHeight * kWidth> patch{};
  const simd::Table& table = simd::table();
  for (Index i = 0; i < rows.count; i += kHeight) {
    const Index height = std::min(kHeight, rows.count - i);
    const Index panels = (height + simd::kPanel - 1) / simd::kPanel;
    for (Index first = 0; first < rows.columns; first += kWidth) {
      const Index width = std::min(kWidth, rows.columns - first);
      table.transpose(rows.values.data() + i * rows.columns + first, rows.columns, height, width,
                      patch.data(), kHeight);
      for (Index j = 0; j < width; ++j) {
        const Index at = (first + j) * kKnots;
        table.interpolate(knots.data() + at, levels.data() + at, kKnots, &patch[j * kHeight],
                          panels * simd::kPanel);
      }
      table.transpose(patch.data(), kHeight, width, height, &out(i, first), rows.columns);
    }
  }
  return Rows::dense(std::move(out));
}

}  // namespace safessl
