// The exact kernel: the whole Gram matrix, or rows computed on demand and kept while there is room.
#include <algorithm>
#include <mutex>
#include <utility>

#include "kernel/backing.hpp"

namespace safessl {
namespace {

using simd::kPanel;

void add_stored(std::span<const float* const> rows, const Eigen::Ref<const Matrix>& weights,
                Eigen::Ref<Matrix> out, Context& context) {
  const MatrixF narrow = weights.cast<float>();
  // Rows are taken in bands that stay in cache for all outputs, and columns split among threads.
  constexpr Index kWorthThreads = Index{1} << 21U;  // entries
  constexpr Index kBandWidth = 2048;                // a band then takes 512 KiB
  const Index count = std::ssize(rows);
  const Index width = count * out.cols() < kWorthThreads ? out.cols() : kBandWidth;
  context.for_blocks(out.cols(), width, [&](Index begin, Index end) {
    std::array<const float*, kPanel> band{};
    for (Index first = 0; first < count; first += kPanel) {
      const Index height = std::min(kPanel, count - first);
      for (Index r = 0; r < height; ++r) band[r] = rows[first + r] + begin;
      for (Index t = 0; t < out.rows(); ++t) {
        simd::table().add_rows(band.data(), &narrow(t, first), height, end - begin, &out(t, begin));
      }
    }
  });
}

class GramBacking final : public Backing {
 public:
  GramBacking(Space source, Context& context) : Backing(std::move(source)) {
    const Rows& rows = space().rows;
    const Index n = rows.count;
    if (space().precomputed() && rows.columns == n) {
      stride_ = n;
      values_ = rows.values;
      return;
    }
    stride_ = simd::padded(n);
    const std::shared_ptr<float> values = allocate_floats(n * stride_);
    values_ = {values, n * stride_};
    if (space().precomputed()) {
      MatrixF::Map(values.get(), n, stride_).leftCols(n) =
          rows.matrix()(Eigen::placeholders::all, space().own_columns);
    } else {
      gram(space().kernel, rows, values.get(), stride_, context);
    }
  }

  [[nodiscard]] BackingKind kind() const override { return BackingKind::gram; }
  [[nodiscard]] bool stored() const override { return true; }

  void block(IndexSpan ids, float* out, Index stride, Context& /*context*/) const override {
    const Index count = std::ssize(ids);
    for (Index a = 0; a < count; ++a, out += stride) {
      const float* from = row(ids[a]);
      for (Index b = 0; b < count; ++b) out[b] = from[ids[b]];
    }
  }

  void add_rows(IndexSpan ids, const Matrix& weights, Eigen::Ref<Matrix> out,
                Context& context) const override {
    std::vector<const float*> rows;
    rows.reserve(ids.size());
    for (const Index i : ids) rows.push_back(row(i));
    add_stored(rows, weights, out, context);
  }

 private:
  [[nodiscard]] const float* row(Index i) const { return values_.data() + i * stride_; }

  Index stride_ = 0;
  SharedArray<float> values_;
};

// A cached row is never evicted. The solver visits its support rows in cycles, so if they do not
// all fit, evicting the oldest would always drop the row needed next. Results do not depend on what
// is cached.
class CachedBacking final : public Backing {
 public:
  CachedBacking(Space source, Index max_floats)
      : Backing(std::move(source)),
        room_(max_floats / space().rows.count),
        cached_(space().rows.count, nullptr) {}

  [[nodiscard]] BackingKind kind() const override { return BackingKind::cached_rows; }

  void block(IndexSpan ids, float* out, Index stride, Context& context) const override {
    gram(space().kernel, space().rows.take(ids), out, stride, context);
  }

  void add_rows(IndexSpan ids, const Matrix& weights, Eigen::Ref<Matrix> out,
                Context& context) const override {
    const Rows& rows = space().rows;
    if (rows.row_size() < (rows.sparse() ? kShortRow / 2 : kShortRow)) {
      add_expansion(space().kernel, rows.take(ids), weights.cast<float>(), rows, out, context);
      return;
    }
    // Bounds the memory of the rows that the cache has no room for.
    constexpr Index kBatch = 4 * kPanel;
    for (Index first = 0; first < std::ssize(ids); first += kBatch) {
      const Index count = std::min(kBatch, std::ssize(ids) - first);
      std::shared_ptr<float> fresh;
      add_stored(fetch(ids.subspan(first, count), fresh, context), weights.middleCols(first, count),
                 out, context);
    }
  }

 private:
  static constexpr Index kShortRow = 80;  // under it, an entry is computed as fast as it is read

  // The kernel rows of `ids`. Those that were missing live in `fresh`.
  std::vector<const float*> fetch(IndexSpan ids, std::shared_ptr<float>& fresh,
                                  Context& context) const {
    std::vector<const float*> found(ids.size());
    Indices missing;
    {
      const std::scoped_lock lock(mutex_);
      for (Index r = 0; r < std::ssize(ids); ++r) {
        found[r] = cached_[ids[r]];
        if (found[r] == nullptr) missing.push_back(ids[r]);
      }
    }
    if (missing.empty()) return found;
    fresh = compute(missing, context);

    const std::scoped_lock lock(mutex_);
    const bool keep = std::ssize(missing) <= room_;
    if (keep) {
      room_ -= std::ssize(missing);
      slabs_.push_back(fresh);
    }
    const float* next = fresh.get();
    for (Index r = 0; r < std::ssize(ids); ++r) {
      if (found[r] != nullptr) continue;
      found[r] = std::exchange(next, next + size());
      if (keep) cached_[ids[r]] = found[r];
    }
    return found;
  }

  std::shared_ptr<float> compute(const Indices& ids, Context& context) const {
    const Rows batch = space().rows.take(ids);
    std::shared_ptr<float> values = allocate_floats(batch.count * size());
    auto out = MatrixF::Map(values.get(), batch.count, size());
    for_panels(batch, context, [&](Index first, Index count, const Panel& panel) {
      context.for_blocks(size(), kTilesATask * kHeight, [&](Index from, Index to) {
        MatrixF tile(kHeight, kPanel);
        for (Index begin = from; begin < to; begin += kHeight) {
          const Index height = std::min(kHeight, to - begin);
          panel.times(space().kernel, space().rows, begin, begin + height, tile.data(), kPanel);
          simd::table().transpose(tile.data(), kPanel, height, count, &out(first, begin), size());
        }
      });
    });
    return values;
  }

  static constexpr Index kHeight = 96;      // rows of a tile that stays in the first-level cache
  static constexpr Index kTilesATask = 24;  // enough work to be worth a thread

  mutable std::mutex mutex_;
  mutable Index room_;
  mutable std::vector<const float*> cached_;
  mutable std::vector<std::shared_ptr<float>> slabs_;
};

}  // namespace

std::unique_ptr<Backing> gram_backing(Space space, Context& context) {
  if (space.needs_features()) return feature_backing(std::move(space));
  return std::make_unique<GramBacking>(std::move(space), context);
}

std::unique_ptr<Backing> cached_backing(Space space, Index max_floats) {
  return std::make_unique<CachedBacking>(std::move(space), max_floats);
}

}  // namespace safessl
