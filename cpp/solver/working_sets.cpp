// The loop for a kernel: pick a few hundred rows, solve them by SMO on their own Gram block, and
// update every score with one batch of kernel rows.
#include <cmath>

#include "solver/steps.hpp"

namespace safessl {
namespace {

// The first size of a set. Computing kernel rows is efficient only in larger batches.
constexpr Index kStoredSet = 128;
constexpr Index kComputedSet = 256;
// A set is solved to this share of the present violation. Precision is wasted while rows outside it
// still have to move.
constexpr double kPartialGoal = 0.1;
constexpr double kCompleteGoal = 0.01;

// The rows with the largest values among those offered, at most `count`.
class Worst {
 public:
  Worst(Index count, double floor) : count_(count), floor_(floor) { entries_.reserve(2 * count); }

  [[nodiscard]] double floor() const { return floor_; }
  [[nodiscard]] Index offered() const { return offered_; }

  void offer(double value, Index row) {
    ++offered_;
    entries_.emplace_back(value, row);
    if (std::ssize(entries_) == 2 * count_) floor_ = trim(count_);
  }

  void take(Index count, Indices& chosen) {
    if (count < std::ssize(entries_)) trim(count);
    for (const Entry& entry : entries_) chosen.push_back(entry.second);
  }

 private:
  using Entry = std::pair<double, Index>;

  // Returns the largest value dropped.
  double trim(Index count) {
    std::ranges::nth_element(entries_, entries_.begin() + count, std::greater{}, &Entry::first);
    const double dropped = entries_[count].first;
    entries_.resize(count);
    return dropped;
  }

  Index count_;
  double floor_;
  Index offered_ = 0;
  std::vector<Entry> entries_;
};

// Up to half of a set stays from the last set, if it is still between breakpoints: otherwise
// consecutive sets undo each other's work. The rest are the worst violators on either side.
class Selector {
 public:
  Selector(const Problem& problem, const Solution& solution)
      : problem_(problem),
        solution_(solution),
        up_(solution.coef.size()),
        down_(solution.coef.size()) {
    refresh(range(0, solution.coef.size()));
  }

  // Call with the last set, once its c have moved.
  void refresh(const Indices& rows) {
    for (const Index i : rows) {
      up_[i] = gain_up(problem_.losses[i], solution_.coef[i], 0);
      down_[i] = cost_down(problem_.losses[i], solution_.coef[i], 0);
    }
  }

  [[nodiscard]] Extremes extremes() const {
    return {(up_ - solution_.scores).maxCoeff(), (down_ - solution_.scores).minCoeff()};
  }

  // Whether the last set held every row that could help.
  [[nodiscard]] bool complete() const { return complete_; }

  // The next set, sorted. A row can help if it is within `reach` of violating.
  Indices next(double reach, Index size) {
    keep_free(size / 2);
    for (const Index i : by_age_) {  // so that the scan below skips them; `refresh` restores this
      up_[i] = -kInfinity;
      down_[i] = kInfinity;
    }
    const Index room = size - std::ssize(by_age_);
    Worst rising(room, -reach);
    Worst falling(room, -reach);
    for (Index i = 0; i < up_.size(); ++i) {
      const double up = up_[i] - solution_.scores[i];
      const double down = solution_.scores[i] - down_[i];
      if (up > rising.floor() && up > down) rising.offer(up, i);
      if (down > falling.floor() && down >= up) falling.offer(down, i);
    }
    complete_ = rising.offered() + falling.offered() <= room;
    rising.take(std::max(room / 2, room - falling.offered()), by_age_);
    falling.take(size - std::ssize(by_age_), by_age_);
    Indices sorted = by_age_;
    std::ranges::sort(sorted);
    return sorted;
  }

 private:
  void keep_free(Index most) {
    std::erase_if(by_age_, [&](Index i) { return up_[i] != down_[i]; });
    by_age_.erase(by_age_.begin(), by_age_.end() - std::min(most, std::ssize(by_age_)));
  }

  const Problem& problem_;
  const Solution& solution_;
  Vector up_;       // each row's target for raising c, or -infinity at its upper end
  Vector down_;     // for lowering it, or +infinity
  Indices by_age_;  // the last set, oldest first
  bool complete_ = false;
};

// Clips a warm start to its bounds, and then restores its sum.
void make_feasible(const Problem& problem, Solution& solution, Context& context) {
  const Vector before = solution.coef;
  const Index n = before.size();
  for (Index i = 0; i < n; ++i) {
    solution.coef[i] = std::clamp(before[i], problem.losses[i].lower, problem.losses[i].upper);
  }
  if (!problem.bias) shed(problem, range(0, n), solution.coef.sum() - problem.sum, solution);
  solution.scores += problem.kernel->times(solution.coef - before, context);
}

}  // namespace

void working_sets(const Problem& problem, double tol, Index max_steps, Solution& solution,
                  Context& context) {
  make_feasible(problem, solution, context);
  Diagnostics& report = solution.diagnostics;
  Selector selector(problem, solution);
  BlockSolver block;
  Index size = problem.kernel->stored() ? kStoredSet : kComputedSet;
  for (;;) {
    context.poll();
    const Extremes extremes = settle(problem, selector.extremes(), solution);
    report.violation = extremes.violation(!problem.bias);
    if (!(report.violation >= tol) || report.iterations >= max_steps) return;

    const Indices rows = selector.next(extremes.violation(false), size);
    const double goal =
        std::max(tol / 2, report.violation * (selector.complete() ? kCompleteGoal : kPartialGoal));
    const Index before = report.iterations;
    apply(problem, block.solve(problem, rows, goal, max_steps - before, solution, context),
          solution, context);
    selector.refresh(rows);
    // Many steps a row mean that the rows are tightly coupled, and belong in one set.
    if (report.iterations - before > 2 * size) size = std::min(2 * size, simd::kMaxSubproblem);
  }
}

}  // namespace safessl
