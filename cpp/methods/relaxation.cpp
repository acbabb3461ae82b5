#include "methods/relaxation.hpp"

#include <utility>

namespace safessl {
namespace {

// K * M elementwise, with M = sum_t weights_t y_t y_t'.
class Mixture final : public Operator {
 public:
  Mixture(const Operator& base, const Relaxation& state) : base_(base), state_(state) {}

  [[nodiscard]] Index size() const override { return base_.size(); }
  [[nodiscard]] bool stored() const override { return base_.stored(); }

  void block(IndexSpan ids, float* out, Index stride, Context& context) const override {
    base_.block(ids, out, stride, context);
    const MatrixF labels = state_.labelings(Eigen::placeholders::all, ids).cast<float>();
    const MatrixF weighted = state_.weights.cast<float>().asDiagonal() * labels;
    Eigen::RowVectorXf row(labels.cols());
    for (Index i = 0; i < row.size(); ++i) {
      row.setZero();
      for (Index t = 0; t < labels.rows(); ++t) row += weighted(t, i) * labels.row(t);
      Eigen::RowVectorXf::Map(out + i * stride, row.size()).array() *= row.array();
    }
  }

  void add_rows(IndexSpan ids, const Matrix& weights, Eigen::Ref<Matrix> out,
                Context& context) const override {
    for (Index r = 0; r < weights.rows(); ++r) {
      out.row(r) += mix(products(ids, weights.row(r), context));
    }
  }

  // K (a y_t) for each labeling t, where a holds `values` at `ids`.
  [[nodiscard]] Matrix products(IndexSpan ids, const Vector& values, Context& context) const {
    Matrix result = Matrix::Zero(state_.labelings.rows(), size());
    base_.add_rows(ids, state_.labelings(Eigen::placeholders::all, ids) * values.asDiagonal(),
                   result, context);
    return result;
  }

  // (K * M) a, from those.
  [[nodiscard]] Vector mix(const Matrix& products) const {
    Vector sum = Vector::Zero(size());
    for (Index t = 0; t < products.rows(); ++t) {
      sum += state_.weights[t] * products.row(t).cwiseProduct(state_.labelings.row(t));
    }
    return sum;
  }

 private:
  const Operator& base_;
  const Relaxation& state_;
};

class Generator {
 public:
  Generator(const Operator& kernel, const Task& task, const Matrix& seeds,
            const MethodOptions& options, Context& context)
      : kernel_(kernel),
        task_(task),
        options_(options),
        context_(context),
        state_{seeds,
               Vector::Constant(seeds.rows(), 1 / static_cast<double>(seeds.rows())),
               Vector::Zero(kernel.size()),
               {},
               false},
        mixture_(kernel, state_),
        problem_{&mixture_, task.hinges(Vector::Ones(kernel.size())), 0},
        products_(Matrix::Zero(seeds.rows(), kernel.size())) {}

  Relaxation run() {
    std::vector<double>& curve = state_.curve;
    for (;;) {
      weigh();
      curve.push_back(value());
      if (curve.size() > 1 && options_.stalled(curve.end()[-2], curve.back())) break;
      if (std::ssize(curve) >= options_.max_iter) return state_;
      if (!add_labeling()) break;
    }
    state_.finished = true;
    return state_;
  }

 private:
  // A new labeling's first weight. Updates multiply it, so it could never rise from 0.
  static constexpr double kNewWeight = 0.1;
  // Rows with a = 0 would tie in the sort; this share of their cost orders them by score.
  static constexpr double kTieBreak = 1e-9;
  static constexpr double kLeastRise = 1e-6;  // of q; less is the rounding of float32 kernel values

  [[nodiscard]] double value() const { return state_.alpha.sum() - state_.weights.dot(q_) / 2; }

  // The best a for the present weights.
  void fit() {
    Solution start;
    start.coef = state_.alpha;
    start.scores = mixture_.mix(products_);
    const Vector alpha = solve(problem_, options_.exact(), context_, std::move(start)).coef;
    const Vector change = alpha - std::exchange(state_.alpha, alpha);
    Indices moved;
    for (Index i = 0; i < change.size(); ++i) {
      if (change[i] != 0) moved.push_back(i);
    }
    products_ += mixture_.products(moved, change(moved), context_);
    q_ = (products_.cwiseProduct(state_.labelings) * alpha).cwiseMax(0);
  }

  // Alternates a and the weights, which never raises the value, until the duality gap is small.
  void weigh() {
    for (Index step = 1;; ++step) {
      fit();
      const double gap = (q_.maxCoeff() - state_.weights.dot(q_)) / 2;
      if (gap <= options_.tol * value() || step >= options_.max_iter) return;
      state_.weights.array() *= q_.array().sqrt();
      state_.weights /= state_.weights.sum();
    }
  }

  // q is convex in y, so the labeling that maximizes its tangent, by one sort, cannot lower it.
  bool add_labeling() {
    const Vector& alpha = state_.alpha;
    Index best = 0;
    const double before = q_.maxCoeff(&best);
    Vector labeling = state_.labelings.row(best);
    Vector product = products_.row(best);
    double q = before;
    for (;;) {
      const Vector slopes = (alpha.array() + kTieBreak * task_.costs.array()) * product.array();
      Vector next = task_.relabel(slopes, task_.quota(), task_.quota());
      Vector moved = product + kernel_.times(alpha.cwiseProduct(next - labeling), context_);
      const double raised = moved.dot(alpha.cwiseProduct(next));
      if (!(raised > q * (1 + kLeastRise))) break;
      q = raised;
      labeling = std::move(next);
      product = std::move(moved);
    }
    if ((q - before) / 2 <= options_.tol * value()) return false;

    const Index count = state_.weights.size();
    state_.labelings.conservativeResize(count + 1, Eigen::NoChange);
    state_.labelings.row(count) = labeling;
    products_.conservativeResize(count + 1, Eigen::NoChange);
    products_.row(count) = product;
    state_.weights *= 1 - kNewWeight;
    state_.weights.conservativeResize(count + 1);
    state_.weights[count] = kNewWeight;
    return true;
  }

  const Operator& kernel_;
  const Task& task_;
  const MethodOptions& options_;
  Context& context_;
  Relaxation state_;
  Mixture mixture_;
  Problem problem_;
  Matrix products_;  // K (a y_t), one a labeling
  Vector q_;
};

}  // namespace

Relaxation relax(const Operator& kernel, const Task& task, const Matrix& seeds,
                 const MethodOptions& options, Context& context) {
  require(seeds.rows() > 0 && seeds.cols() == kernel.size(), "there must be a labeling of ",
          kernel.size(), " rows to start from");
  return Generator(kernel, task, seeds, options, context).run();
}

}  // namespace safessl
