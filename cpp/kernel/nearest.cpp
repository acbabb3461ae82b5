// The search for exact nearest neighbors: each panel of queries against all rows.
//
// A large search in few columns first sorts both sides, so that a panel's queries lie together, and
// so do the rows of a cell. A panel then takes the nearest cells first, which soon tells how far
// its neighbors can be, and two lower bounds spare it most other distances:
//
//   - the distance to a cell's center less the cell's radius, which is tight in few dimensions;
//   - the distance between sketches, which is tight on principal coordinates. A row's sketch is its
//     first columns and the length of the rest.
//
// The bounds allow for rounding, and ties go by position, so the result is that of comparing every
// pair, bit for bit, whatever other queries there are.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "kernel/neighbors.hpp"

namespace safessl {
namespace {

using simd::kPanel;
using Lanes = Eigen::Array<float, kPanel, 1>;  // a value for each query of a panel

// In few dimensions neighbors are very close beside the rows' lengths, and subtracting is cheap.
constexpr Index kSubtractUpTo = 16;
constexpr Index kCell = 48;            // rows of one tile
constexpr Index kFewestSorted = 1024;  // rows and queries; with fewer, sorting does not pay
constexpr Index kWidestSorted = 128;
constexpr float kRounding = 1e-4F;     // of such rows' squared lengths: over any distance's error
constexpr Index kFewestSketched = 24;  // columns; fewer cost little more than their sketch
constexpr float kFar = std::numeric_limits<float>::infinity();

// A value and a position in one integer, which sorts by the one and then by the other.
using Key = std::uint64_t;

Key key_of(float value, Index position) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return Key{bits ^ (std::signbit(value) ? ~0U : 1U << 31U)} << 32U | static_cast<Key>(position);
}

int position_of(Key key) { return static_cast<int>(key & ~0U); }

// For a value that is not negative.
float distance_of(Key key) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(key >> 32U) ^ 1U << 31U);
}

Kernel distance_kernel(const Rows& rows) {
  return {.form = Form::distance, .subtract = rows.columns <= kSubtractUpTo};
}

// The distances of up to kCell rows to a panel's queries.
class Tile {
 public:
  // Returns for each row the queries that are within their `limits` of it, as bits.
  std::span<const std::uint64_t> compare(const Kernel& kernel, const simd::RowsView& rows,
                                         const Panel& panel, const Lanes& limits) {
    panel.times(kernel, rows, distances_.data(), kPanel);
    simd::table().mark_within(distances_.data(), rows.count, limits.data(), masks_.data());
    return std::span(masks_).first(rows.count);
  }

  [[nodiscard]] float distance(Index row, Index query) const {
    return distances_[row * kPanel + query];
  }

 private:
  alignas(64) std::array<float, kCell * kPanel> distances_{};
  std::array<std::uint64_t, kCell> masks_{};
};

// The k nearest rows so far of each query of a panel.
class Shortlists {
 public:
  Shortlists(const Kernel& kernel, const Panel& panel, Index queries, Index k)
      : kernel_(kernel),
        panel_(panel),
        keys_(RowMajor<Key>::Constant(queries, k, key_of(kFar, 0))) {
    limits_.head(queries).setConstant(kFar);
  }

  // The squared distance of each query's last row; far below 0 in lanes without a query.
  [[nodiscard]] const Lanes& limits() const { return limits_; }

  void offer(const simd::RowsView& rows, const auto& position_of_row) {
    const auto masks = tile_.compare(kernel_, rows, panel_, limits_);
    for (Index i = 0; i < rows.count; ++i) {
      for (std::uint64_t mask = masks[i]; mask != 0; mask &= mask - 1) {
        const Index query = std::countr_zero(mask);
        insert(query, key_of(tile_.distance(i, query), position_of_row(i)));
      }
    }
  }

  void write(Index query, Neighbors& found, Index row) const {
    for (Index k = 0; k < keys_.cols(); ++k) {
      found.ids(row, k) = position_of(keys_(query, k));
      found.distances(row, k) = distance_of(keys_(query, k));
    }
  }

 private:
  // Passing over the whole list costs less than a branch that cannot be predicted.
  void insert(Index query, Key key) {
    Key* const list = &keys_(query, 0);
    const Index last = keys_.cols() - 1;
    if (key >= list[last]) return;
#pragma GCC unroll 4
    for (Index k = last; k > 0; --k) list[k] = std::max(list[k - 1], std::min(list[k], key));
    list[0] = std::min(list[0], key);
    limits_[query] = distance_of(list[last]);
  }

  Tile tile_;
  Kernel kernel_;
  const Panel& panel_;
  RowMajor<Key> keys_;
  Lanes limits_ = Lanes::Constant(-kFar);
};

// Each row's sketch s, and then a 1. Its product with (-2 t, |t|^2) is |s - t|^2 - |s|^2.
MatrixF sketches_of(const Rows& rows) {
  const Index head = rows.columns / 3;  // the fastest share on tables, images and texts
  MatrixF sketches(rows.count, head + 2);
  sketches << rows.matrix().leftCols(head),
      rows.matrix().rightCols(rows.columns - head).rowwise().norm(), VectorF::Ones(rows.count);
  return sketches;
}

float longest(const Rows& rows) { return VectorF::Map(rows.norms.data(), rows.count).maxCoeff(); }

// Dense rows, sorted into cells.
class Cells {
 public:
  explicit Cells(const Rows& rows)
      : positions_(spatial_order(rows, kCell)),
        rows_(rows.take(positions_)),
        longest_(longest(rows)),
        radii_((rows.count + kCell - 1) / kCell) {
    if (rows.columns >= kFewestSketched) {
      MatrixF sketches = -2 * sketches_of(rows_);
      sketches.rightCols(1) = VectorF::Map(rows_.norms.data(), rows.count);
      sketches_ = Rows::dense(std::move(sketches));
    }
    MatrixF centers(radii_.size(), rows.columns);
    for (Index c = 0; c < centers.rows(); ++c) {
      const MatrixF own = rows_.matrix().middleRows(c * kCell, end_of(c) - c * kCell);
      centers.row(c) = own.colwise().mean();
      radii_[c] = std::sqrt((own.rowwise() - centers.row(c)).rowwise().squaredNorm().maxCoeff());
    }
    centers_ = Rows::dense(std::move(centers));
  }

  // Offers `lists` every row that may belong in them. `panel` holds the `queries`.
  void search(const Rows& queries, const Panel& panel, Shortlists& lists) const {
    const float slack = kRounding * (longest_ + longest(queries));
    MatrixF to_centers = MatrixF::Zero(centers_.count, kPanel);
    panel.times(distance_kernel(rows_), centers_.view(0, centers_.count), to_centers.data(),
                kPanel);
    std::vector<Key> order(centers_.count);
    for (Index c = 0; c < centers_.count; ++c) order[c] = key_of(to_centers.row(c).sum(), c);
    std::ranges::sort(order);

    Panel sketched;
    if (sketches_.count > 0) sketched.pack_rows(sketches_of(queries));
    Lanes leeway =
        Lanes::Constant(slack);  // from a distance's limit to that of the sketches' product
    leeway.head(queries.count) -= Eigen::ArrayXf::Map(queries.norms.data(), queries.count);
    Tile tile;
    Waiting waiting(*this, lists);
    // The sketches keep an account of the columns that they have spared, less their own, and rest
    // while it is overdrawn. It opens with the cost of two cells, and 8 cells of rest earn one
    // more.
    const Index cell_cost = kCell * sketches_.columns;
    Index credit = 2 * cell_cost;
    for (const Key key : order) {
      const Index cell = position_of(key);
      const Index begin = cell * kCell;
      bool in_reach = false;
      for (Index query = 0; query < queries.count && !in_reach; ++query) {
        const float reach = std::sqrt(lists.limits()[query] + slack) + radii_[cell];
        in_reach = to_centers(cell, query) <= reach * reach + slack;
      }
      if (!in_reach) continue;
      if (credit <= 0) {
        lists.offer(rows_.view(begin, end_of(cell)),
                    [&](Index i) { return positions_[begin + i]; });
        credit += cell_cost / 8;
        continue;
      }
      const auto masks =
          tile.compare({}, sketches_.view(begin, end_of(cell)), sketched, lists.limits() + leeway);
      const Index spared = std::ssize(masks) - waiting.add(begin, masks);
      credit += spared * rows_.columns - std::ssize(masks) * sketches_.columns;
    }
    waiting.offer(0);
  }

 private:
  // The rows that the sketches let pass, which wait until they fill a tile.
  class Waiting {
   public:
    Waiting(const Cells& cells, Shortlists& lists)
        : cells_(cells), lists_(lists), values_(kCell, cells.rows_.columns) {}

    // Takes those of the rows from `begin` on whose mask is not empty, and returns their number.
    Index add(Index begin, std::span<const std::uint64_t> masks) {
      const Index before = count_;
      for (Index i = 0; i < std::ssize(masks); ++i) {
        ids_[count_] = begin + i;
        count_ += masks[i] != 0 ? 1 : 0;
      }
      const Index added = count_ - before;
      if (count_ >= kCell) offer(count_ - kCell);
      return added;
    }

    // Offers all but the first `kept` to the lists.
    void offer(Index kept) {
      const Index count = count_ - kept;
      const Index columns = values_.cols();
      for (Index i = 0; i < count; ++i) {
        std::copy_n(cells_.rows_.values.data() + ids_[kept + i] * columns, columns, &values_(i, 0));
        norms_[i] = cells_.rows_.norms[ids_[kept + i]];
      }
      lists_.offer(
          {.count = count, .values = values_.data(), .stride = columns, .norms = norms_.data()},
          [&](Index i) { return cells_.positions_[ids_[kept + i]]; });
      count_ = kept;
    }

   private:
    const Cells& cells_;
    Shortlists& lists_;
    MatrixF values_;
    std::array<float, kCell> norms_{};
    std::array<Index, 2 * kCell> ids_{};
    Index count_ = 0;
  };

  [[nodiscard]] Index end_of(Index cell) const { return std::min((cell + 1) * kCell, rows_.count); }

  Indices positions_;  // that the sorted rows had
  Rows rows_;
  float longest_;
  VectorF radii_;
  Rows centers_;
  Rows sketches_;  // as (-2 t, |t|^2); none for narrow rows
};

void search_sorted(const Rows& rows, const Rows& queries, Neighbors& found, Context& context) {
  const Cells cells(rows);
  const Indices order = spatial_order(queries, kPanel);
  context.for_blocks(queries.count, kPanel, [&](Index begin, Index end) {
    const Rows own = queries.take(IndexSpan(order).subspan(begin, end - begin));
    Panel panel;
    panel.pack(own, 0, own.count);
    Shortlists lists(distance_kernel(rows), panel, own.count, found.ids.cols());
    cells.search(own, panel, lists);
    for (Index j = 0; j < own.count; ++j) lists.write(j, found, order[begin + j]);
  });
}

void search_all(const Rows& rows, const Rows& queries, Neighbors& found, Context& context) {
  for_panels(queries, context, [&](Index first, Index count, const Panel& panel) {
    Shortlists lists(distance_kernel(rows), panel, count, found.ids.cols());
    for (Index begin = 0; begin < rows.count; begin += kCell) {
      lists.offer(rows.view(begin, std::min(begin + kCell, rows.count)),
                  [&](Index i) { return begin + i; });
    }
    for (Index j = 0; j < count; ++j) lists.write(j, found, first + j);
  });
}

// Halves the rows at the median of their most varied column, and so on with each half.
void halve(const Rows& rows, std::span<Key> keys, Index group) {
  constexpr Index kSample = 64;  // rows that choose the column
  const Index count = std::ssize(keys);
  if (count <= group) return;
  const Index step = count / kSample + 1;
  Eigen::RowVectorXf sum = Eigen::RowVectorXf::Zero(rows.columns);
  Eigen::RowVectorXf squares = sum;
  float sampled = 0;
  for (Index i = 0; i < count; i += step, ++sampled) {
    sum += rows.matrix().row(position_of(keys[i]));
    squares += rows.matrix().row(position_of(keys[i])).cwiseAbs2();
  }
  Index column = 0;
  (squares - sum.cwiseAbs2() / sampled).maxCoeff(&column);
  for (Key& key : keys) key = key_of(rows.matrix()(position_of(key), column), position_of(key));
  const Index half = (count + group - 1) / group / 2 * group;
  std::ranges::nth_element(keys, keys.begin() + half);
  halve(rows, keys.first(half), group);
  halve(rows, keys.subspan(half), group);
}

}  // namespace

Indices spatial_order(const Rows& rows, Index group) {
  std::vector<Key> keys(rows.count);
  std::iota(keys.begin(), keys.end(), 0);
  halve(rows, keys, group);
  Indices order(rows.count);
  std::ranges::transform(keys, order.begin(), position_of);
  return order;
}

Neighbors nearest(const Rows& rows, const Rows& queries, Index k, Context& context) {
  require(k >= 1 && rows.count >= 1, "n_neighbors and the number of rows must be at least 1");
  k = std::min(k, rows.count);
  Neighbors found{MatrixI(queries.count, k), MatrixF(queries.count, k)};
  const bool sorts = !rows.sparse() && !queries.sparse() && rows.columns <= kWidestSorted &&
                     std::min(rows.count, queries.count) >= kFewestSorted;
  (sorts ? search_sorted : search_all)(rows, queries, found, context);
  return found;
}

}  // namespace safessl
