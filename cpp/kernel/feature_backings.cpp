// Explicit features: the rows themselves under a linear kernel, or low-rank features of any kernel.
#include "kernel/backing.hpp"
#include "kernel/nystrom.hpp"

namespace safessl {
namespace {

class FeatureBacking : public Backing {
 public:
  FeatureBacking(Space source, Rows features)
      : Backing(std::move(source)), features_(std::move(features)) {}

  [[nodiscard]] BackingKind kind() const override { return BackingKind::features; }
  [[nodiscard]] const Rows* features() const override { return &features_; }

  void block(IndexSpan ids, float* out, Index stride, Context& context) const override {
    gram({}, features_.take(ids), out, stride, context);
  }

  void add_rows(IndexSpan ids, const Matrix& weights, Eigen::Ref<Matrix> out,
                Context& context) const override {
    Vector sum(features_.columns);
    for (Index t = 0; t < weights.rows(); ++t) {
      sum.setZero();
      for (Index r = 0; r < weights.cols(); ++r)
        features_.add_to(ids[r], weights(t, r), sum.data());
      out.row(t) += row_products(features_, sum, context).transpose();
    }
  }

 private:
  Rows features_;
};

class LowRankBacking final : public FeatureBacking {
 public:
  LowRankBacking(const Space& source, Nystrom map, Context& context)
      : FeatureBacking(source, map.features(source.rows, context)), map_(std::move(map)) {}

  [[nodiscard]] BackingKind kind() const override { return BackingKind::low_rank; }

  [[nodiscard]] Model model(const Matrix& coef, Vector intercept) const override {
    return map_.model(combine_rows(*features(), coef), std::move(intercept));
  }

 private:
  Nystrom map_;
};

}  // namespace

std::unique_ptr<Backing> feature_backing(Space space) {
  Rows rows = space.rows;
  return std::make_unique<FeatureBacking>(std::move(space), std::move(rows));
}

std::unique_ptr<Backing> low_rank_backing(const Space& space, Rows landmarks, Context& context) {
  Space offered = space;
  offered.rows = std::move(landmarks);
  return std::make_unique<LowRankBacking>(space, Nystrom::fit(offered, context), context);
}

}  // namespace safessl
