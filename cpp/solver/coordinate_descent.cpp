// The loop for explicit features: keep w, and move one c_i at a time, in random order.
//
// Rows that rest well clear of their targets drop out of the passes until the next full check.
// When few are left and they converge slowly, SMO on their Gram block finishes them.
//
// A free bias is the multiplier of sum c = 0 in an augmented Lagrangian: the passes see the kernel
// plus `stiffness`, and after each the bias moves by stiffness * sum c. A centered kernel stays
// implicit, through the scalars sum c and c . inner, so that sparse rows stay sparse.
#include <cmath>

#include "solver/steps.hpp"

namespace safessl {
namespace {

class Descent {
 public:
  Descent(const Problem& problem, Solution& solution, Context& context)
      : problem_(problem),
        rows_(*problem.kernel->features()),
        solution_(solution),
        context_(context),
        inner_(Vector::Zero(rows_.count)),
        sum_(solution.coef.sum()) {
    if (const Center* center = problem.kernel->center(); center != nullptr) {
      inner_ = center->inner;
      corner_ = center->corner;
    }
    along_center_ = inner_.dot(solution.coef);
    if (!problem.bias) stiffness_ = choose_stiffness();
    for (Index i = 0; i < rows_.count; ++i) {
      const double c =
          std::clamp(solution.coef[i], problem.losses[i].lower, problem.losses[i].upper);
      if (c != solution.coef[i]) {
        record(i, c - solution.coef[i]);
        solution.coef[i] = c;
        stale_ = true;
      }
    }
  }

  // For scores that lag behind the weights.
  Descent& rescored() {
    stale_ = true;
    return *this;
  }

  void run(double tol, Index max_steps) {
    Diagnostics& report = solution_.diagnostics;
    for (;;) {
      if (stale_) rescore();
      const Extremes extremes = Extremes::of(problem_, solution_);
      const double drift = stiffness_ * std::abs(excess());
      report.violation = std::max(extremes.violation(!problem_.bias), drift);
      if (!(report.violation >= tol) || report.iterations >= max_steps) {
        settle(problem_, extremes, solution_);
        return;
      }

      const double worst = std::max(extremes.violation(false), drift);
      Indices active;
      for (Index i = 0; i < rows_.count; ++i) {
        if (violation(i, solution_.scores[i]) >= -std::min(worst, kReach + drift))
          active.push_back(i);
      }
      descend(active, std::max(tol / kSpareTol, std::min(worst, 1.0) / kProgress), max_steps);
      stale_ = true;
    }
  }

 private:
  static constexpr double kReach = 0.3;  // how far from its target a row may be and still matter
  // Between two checks of all rows, the violation of the active ones falls by this factor, but not
  // far under tol: dropped rows may have to come back.
  static constexpr double kProgress = 10;
  static constexpr double kSpareTol = 3;
  // A row is dropped if it is clear of its target by the last pass's violation over this.
  static constexpr double kDropFactor = 5;
  static constexpr double kSofter = 10;   // how much the stiffness stays under a row's curvature
  static constexpr double kFlat = 1e-12;  // the curvature taken for an empty row
  static constexpr Index kPollEvery = 16'384;  // rows

  // Whether the passes so far have cost about what the Gram block of `count` rows will.
  static bool block_pays(Index count, Index passes) {
    constexpr Index kFewestPasses = 4;
    return count > 1 && count <= simd::kMaxSubproblem &&
           passes >= kFewestPasses + count / simd::kPanel;
  }

  // Large enough to move the bias even when every c_i is tiny, small beside the rows otherwise.
  [[nodiscard]] double choose_stiffness() const {
    double widest = 0;
    for (const Loss& loss : problem_.losses) widest = std::max(widest, loss.upper - loss.lower);
    const double typical = VectorF::Map(rows_.norms.data(), rows_.count).cast<double>().mean();
    return std::max(typical, widest > 0 ? 1 / widest : 1) / kSofter;
  }

  [[nodiscard]] double excess() const { return sum_ - problem_.sum; }
  [[nodiscard]] double shared_score() const {
    return corner_ * sum_ - along_center_ + solution_.bias;
  }
  [[nodiscard]] double score(Index i) const {
    return rows_.dot(i, solution_.weights.data()) - sum_ * inner_[i] + shared_score();
  }
  [[nodiscard]] double violation(Index i, double f) const {
    const Loss& loss = problem_.losses[i];
    return std::max(gain_up(loss, solution_.coef[i], f), -cost_down(loss, solution_.coef[i], f));
  }

  void record(Index i, double change) {
    rows_.add_to(i, change, solution_.weights.data());
    sum_ += change;
    along_center_ += change * inner_[i];
  }

  void record(const Moves& moves) {
    for (Index k = 0; k < std::ssize(moves.rows); ++k) record(moves.rows[k], moves.changes[k]);
  }

  void rescore() {
    solution_.scores = row_products(rows_, solution_.weights, context_) - sum_ * inner_;
    solution_.scores.array() += shared_score();
  }

  // The exact minimum along c_i, across the knot if need be.
  void step(Index i, double f) {
    const double curvature = std::max(rows_.norms[i] - 2 * inner_[i] + corner_ + stiffness_, kFlat);
    const double c = solution_.coef[i];
    const double to = nearest_coef(problem_.losses[i], c, f, 1 / curvature);
    solution_.coef[i] = to;
    record(i, to - c);
  }

  void descend(Indices& active, double goal, Index max_steps) {
    Index& steps = solution_.diagnostics.iterations;
    double reach = kInfinity;
    for (Index passes = 0; steps < max_steps; ++passes) {
      const Index count = std::ssize(active);
      if (block_pays(count, passes)) {
        finish(active, goal, max_steps - steps);
        return;
      }
      steps += count + 1;
      const double worst = pass(active, reach / kDropFactor);
      solution_.bias += stiffness_ * excess();
      reach = std::max(worst, stiffness_ * std::abs(excess()));
      if (reach < goal || active.empty()) return;
    }
  }

  // Returns the worst violation met, and drops the rows that are further than `reach` from one.
  double pass(Indices& active, double reach) {
    random_.shuffle(active);
    const Index count = std::ssize(active);
    double worst = 0;
    Index kept = 0;
    for (Index k = 0; k < count; ++k) {
      if (k % kPollEvery == 0) context_.poll();
      if (k + 4 < count) {  // the order is random, so fetch the next few rows ahead of their turn
        rows_.prefetch(active[k + 2]);
        __builtin_prefetch(&problem_.losses[active[k + 4]]);
      }
      const Index i = active[k];
      const double f = score(i) + stiffness_ * excess();
      const double wrong = violation(i, f);
      if (wrong < -reach) continue;
      active[kept++] = i;
      worst = std::max(worst, wrong);
      if (wrong > 0) step(i, f);
    }
    active.resize(kept);
    return worst;
  }

  Extremes rescore(const Indices& active) {
    Extremes extremes;
    for (const Index i : active) {
      extremes.see(problem_.losses[i], solution_.coef[i], solution_.scores[i] = score(i));
    }
    return extremes;
  }

  void finish(Indices& active, double goal, Index max_steps) {
    std::ranges::sort(active);
    rescore(active);
    if (!problem_.bias) {
      record(shed(problem_, active, excess(), solution_));
      rescore(active);
    }
    record(block_.solve(problem_, active, goal, max_steps, solution_, context_));
    if (!problem_.bias) solution_.bias += rescore(active).bias_change();
  }

  const Problem& problem_;
  const Rows& rows_;
  Solution& solution_;
  Context& context_;
  Vector inner_;
  double corner_ = 0;
  double stiffness_ = 0;
  double sum_;
  double along_center_ = 0;
  bool stale_ = false;  // whether the scores lag behind the weights
  Random random_{0};
  BlockSolver block_;
};

// A step moves c_i by about 1 / |x_i|^2, so crossing a wide box takes many passes. A cold start
// therefore solves the problem with all costs scaled down first, and scales them up in stages:
// rows that reach a bound early then stay near it.
void raise_costs(const Problem& problem, Index max_steps, Solution& solution, Context& context) {
  constexpr double kFactor = 4;      // from one stage's costs to the next's
  constexpr double kStageTol = 0.1;  // a stage only has to tell which rows reach a bound
  constexpr int kMostStages = 20;  // they span the twelve orders of magnitude that a cost may have
  const Rows& rows = *problem.kernel->features();
  double crossing = 0;  // the steps that the rows need to cross their boxes, summed
  double in_play = 0;   // the rows that have a loss
  for (Index i = 0; i < rows.count; ++i) {
    const double width = problem.losses[i].upper - problem.losses[i].lower;
    crossing += width * rows.norms[i];
    in_play += width > 0 ? 1 : 0;
  }
  if (crossing <= in_play) return;
  const auto stages = static_cast<int>(std::ceil(std::log(crossing / in_play) / std::log(kFactor)));
  for (int stage = std::min(stages, kMostStages); stage > 0; --stage) {
    const double scale = std::pow(kFactor, -stage);
    Problem easier = problem;
    for (Loss& loss : easier.losses) {
      loss = {loss.lower * scale, loss.knot * scale, loss.upper * scale, loss.below, loss.above};
    }
    Descent(easier, solution, context).run(kStageTol, max_steps / 2);
    if (solution.diagnostics.violation >= kStageTol) return;
    solution.coef *= kFactor;
    solution.weights *= kFactor;
    solution.scores = (solution.scores.array() - solution.bias) * kFactor + solution.bias;
  }
}

}  // namespace

void coordinate_descent(const Problem& problem, double tol, Index max_steps, Solution& solution,
                        Context& context) {
  // Newton's method takes over once the steps have cost about what it will, in passes over the rows
  // and in factorizations of the Hessian.
  constexpr Index kNewtonPasses = 100;
  constexpr Index kNewtonHessians = 20;
  const Rows& rows = *problem.kernel->features();
  const Index patience =
      rows.columns <= kNarrow
          ? std::min(max_steps,
                     kNewtonPasses * rows.count + kNewtonHessians * rows.columns * rows.columns)
          : max_steps;
  if (solution.coef.isZero(0) && problem.sum == 0)
    raise_costs(problem, patience, solution, context);
  Descent(problem, solution, context).run(tol, patience);
  if (solution.diagnostics.violation < tol || solution.diagnostics.iterations >= max_steps) return;
  newton(problem, tol, max_steps, solution, context);
  Descent(problem, solution, context).rescored().run(tol, max_steps);
}

}  // namespace safessl
