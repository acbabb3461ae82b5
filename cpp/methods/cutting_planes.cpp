#include "methods/cutting_planes.hpp"

#include <algorithm>

namespace safessl {
namespace {

constexpr double kStep = 0.2;        // from the best point toward the master's
constexpr Index kPatience = 20;      // rounds that a cut may go unused before it is dropped
constexpr Index kStepsPerCut = 100;  // the master's budget; a rough solution still bounds
constexpr double kMasterGap = 0.1;   // the share of the whole gap that the master may leave

// A function of the rows: w = sum_i coef_i phi(row i).
struct Point {
  Vector coef;
  Vector scores;
};

// The cuts, and their Gram matrix as the master's kernel.
class Bundle final : public Operator {
 public:
  Bundle(const Operator& kernel, double C) : kernel_(kernel), C_(C), gram_(Matrix::Zero(1, 1)) {
    const Vector zero = Vector::Zero(kernel.size());
    cuts_.push_back({{zero, zero}, 0, 0});
    master_.coef = Vector::Constant(1, C);
  }

  [[nodiscard]] Index size() const override { return std::ssize(cuts_); }
  [[nodiscard]] bool stored() const override { return true; }

  void block(IndexSpan ids, float* out, Index stride, Context& /*context*/) const override {
    const Index count = std::ssize(ids);
    MatrixF::Map(out, count, count, Eigen::OuterStride(stride)) = gram_(ids, ids).cast<float>();
  }

  void add_rows(IndexSpan ids, const Matrix& weights, Eigen::Ref<Matrix> out,
                Context& /*context*/) const override {
    for (Index r = 0; r < weights.cols(); ++r) out += weights.col(r) * gram_.row(ids[r]);
  }

  void add(Cut cut, Context& context) {
    drop_idle();
    Vector scores = kernel_.times(cut.coef, context);
    cuts_.push_back({{std::move(cut.coef), std::move(scores)}, cut.loss, 0});
    const Index last = size() - 1;
    gram_.conservativeResize(size(), size());
    for (Index t = 0; t <= last; ++t) {
      gram_(t, last) = gram_(last, t) = cuts_[t].normal.coef.dot(cuts_[last].normal.scores);
    }
    master_.coef.conservativeResizeLike(Vector::Zero(size()));
  }

  // Solves the master to within `gap` into `point`, and returns its value: a lower bound.
  double optimize(double gap, Point& point, Context& context) {
    Problem problem{this, {}, {}, C_};
    for (const Entry& cut : cuts_) problem.losses.push_back({0, 0, C_, cut.loss, cut.loss});
    master_.scores = (gram_ * master_.coef).array() + master_.bias;
    master_ = solve(problem, {gap / C_, kStepsPerCut * size()}, context, std::move(master_));

    double value = -master_.coef.dot(gram_ * master_.coef) / 2;
    point.coef = point.scores = Vector::Zero(kernel_.size());
    for (Index t = 0; t < size(); ++t) {
      const double weight = master_.coef[t];
      cuts_[t].idle = weight == 0 ? cuts_[t].idle + 1 : 0;
      if (weight == 0) continue;
      value += weight * cuts_[t].loss;
      point.coef += weight * cuts_[t].normal.coef;
      point.scores += weight * cuts_[t].normal.scores;
    }
    return value;
  }

 private:
  struct Entry {
    Point normal;
    double loss;
    Index idle;
  };

  void drop_idle() {
    cuts_.front().idle = 0;  // the zero cut stays
    Indices kept;
    for (Index t = 0; t < size(); ++t) {
      if (cuts_[t].idle <= kPatience) kept.push_back(t);
    }
    std::erase_if(cuts_, [](const Entry& cut) { return cut.idle > kPatience; });
    gram_ = gram_(kept, kept).eval();
    master_.coef = master_.coef(kept).eval();
  }

  const Operator& kernel_;
  double C_;
  std::vector<Entry> cuts_;
  Matrix gram_;
  Solution master_;
};

}  // namespace

Solution cutting_planes(const Operator& kernel, const Task& task, const MeasureOptions& measure,
                        double tol, Index max_cuts, Solution best, Context& context) {
  const double C = task.costs[task.labeled.front()];
  if (best.coef.size() == 0) best.coef = best.scores = Vector::Zero(kernel.size());
  Diagnostics& report = best.diagnostics = {Status::iteration_limit, kInfinity, 1, 0};
  Bundle bundle(kernel, C);
  Point point{best.coef, best.scores};
  double lower = 0;
  while (report.iterations < max_cuts) {
    context.poll();
    ++report.iterations;
    point.coef = best.coef + kStep * (point.coef - best.coef);
    point.scores = best.scores + kStep * (point.scores - best.scores);
    Cut cut = most_violated(point.scores, task.y, measure);
    const double objective =
        point.coef.dot(point.scores) / 2 + C * (cut.loss - cut.coef.dot(point.scores));
    if (objective < report.objective) {
      report.objective = objective;
      best.coef = point.coef;
      best.scores = point.scores;
    }
    // A gap far below C, the cost of one point of loss, is lost in the kernel's rounding.
    report.violation = (report.objective - lower) / std::max(report.objective, C);
    if (report.violation < tol) {
      report.status = Status::converged;
      break;
    }
    bundle.add(std::move(cut), context);
    lower =
        std::max(lower, bundle.optimize(kMasterGap * (report.objective - lower), point, context));
  }
  return best;
}

}  // namespace safessl
