// From a user's matrix to Rows: columns are shifted and scaled in double, and only then narrowed,
// so a large offset costs no precision.
#pragma once

#include "common/context.hpp"
#include "kernel/rows.hpp"

namespace safessl {

// A user's matrix, in one of the two precisions: row-major, or CSR with sorted, distinct indices.
struct Input {
  Index count = 0;
  Index columns = 0;
  SharedArray<float> floats;
  SharedArray<double> doubles;
  SharedArray<std::int64_t> indptr;  // empty for a dense matrix
  SharedArray<std::int32_t> indices;

  [[nodiscard]] Input take(IndexSpan ids) const;

  static constexpr bool kDefaults = true;
  void fields(auto&& field) {
    field("count", count);
    field("columns", columns);
    field("floats", floats);
    field("doubles", doubles);
    field("indptr", indptr);
    field("indices", indices);
  }
};

// A number for each row that depends on its values alone, and not on how they are stored.
std::vector<std::uint64_t> row_hashes(const Input& input, Context& context);

struct ColumnStatistics {
  Vector mean;
  Vector variance;
  Vector filled;  // the share of rows that are not zero
};

// With `unit_rows`, of the rows scaled to length 1.
ColumnStatistics column_statistics(const Input& input, bool unit_rows, Context& context);

// Encoded values are clipped here, so that their squares and sums stay finite.
inline constexpr float kLargestValue = 1e15F;

// x -> (x - shift) * scale, after scaling x to length 1 if `unit_rows`.
struct Encoder {
  bool unit_rows = false;
  bool sparse = false;  // how the result is stored, whatever the input's form
  SharedArray<double> shift;
  SharedArray<double> scale;

  // Stores sparsely when that is faster. If `center`, dense storage is centered; sparse storage
  // has only those columns centered whose offset dwarfs their spread. Such a column is nearly full
  // already, so centering it adds few entries.
  static Encoder choose(const ColumnStatistics& statistics, Vector scale, bool center);

  [[nodiscard]] Rows encode(const Input& input, Context& context) const;
  [[nodiscard]] Rows encode(const Input& input, IndexSpan ids, Context& context) const;

  // Calls visit(first row, rows) for blocks of the encoded input, in parallel.
  void for_blocks(const Input& input, Context& context,
                  const std::function<void(Index, const Rows&)>& visit) const;

  void fields(auto&& field) {
    field("unit_rows", unit_rows);
    field("sparse", sparse);
    field("shift", shift);
    field("scale", scale);
  }
};

}  // namespace safessl
