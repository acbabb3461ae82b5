#include "methods/labelings.hpp"

#include <algorithm>
#include <cmath>

#include "common/measure.hpp"
#include "methods/share_offsets.hpp"
#include "methods/svm.hpp"

namespace safessl {
namespace {

using Eigen::placeholders::all;

// The largest standard error of a share that is honored. More slack would favor cutting off one
// small cluster.
constexpr double kMostError = 0.15;

// Whether a prior that was counted on the labeled rows says much of the classes' sizes. It does not
// if each class was given equally many labels, or if the labels are spread over many classes.
bool tells_sizes(const Vector& prior) {
  constexpr Index kFewClasses = 12;  // with more, the noise in the shares costs more than they gain
  return prior.size() <= kFewClasses && prior.minCoeff() < prior.maxCoeff();
}

// `scores`, classes x rows, with each class's at mean 0 and variance 1 over `rows`. A class with
// few labels has scores that are both lower and flatter than the others'.
Matrix evened(Matrix scores, const Indices& rows) {
  for (auto&& own : scores.rowwise()) {
    own.array() -= own(rows).mean();
    const double spread = own(rows).norm() / std::sqrt(static_cast<double>(rows.size()));
    if (spread > 0) own /= spread;
  }
  return scores;
}

// classes x rows
Matrix pairwise_margins(const Space& space, const Targets& targets, double max_memory,
                        const SolverOptions& options, Context& context) {
  KernelOptions kernel;
  kernel.max_memory = max_memory;
  const FittedSvm fitted = fit_svm(space, targets, kernel, options, context);
  return std::get<PairwiseModel>(fitted.model).vote(space.rows, context).margins.transpose();
}

}  // namespace

Matrix Minimum::scores() const {
  Matrix result(std::ssize(solutions), solutions.front().scores.size());
  for (Index t = 0; t < result.rows(); ++t) result.row(t) = solutions[t].scores;
  return result;
}

Labelings::Labelings(const Backing& backing, const Targets& targets, const SeparatorOptions& pool,
                     const MethodOptions& options, Context& context)
    : backing_(backing),
      targets_(targets),
      options_(options),
      context_(context),
      tasks_(make_tasks(targets)) {
  const Index count = std::ssize(tasks_);
  supervised_.solutions.resize(count);
  Vector stray(count);
  context.for_each(count, [&](Index t) {
    const Task& task = tasks_[t];
    supervised_.solutions[t] = solve({&backing, task.hinges(task.y), {}}, options.rough(), context);
    stray[t] = pool.slack * std::min(task.counted_error(), kMostError);
  });
  if (count == 1) {
    start_ = supervised_.scores();
    fewest_ = tasks_.front().quota(-stray[0]);
    most_ = tasks_.front().quota(stray[0]);
  } else {
    start_ = pairwise_margins(backing.space(), targets, pool.max_memory, options.rough(), context);
    low_ = targets.prior - stray;
    high_ = targets.prior + stray;
  }
  if (unlabeled().empty()) return;
  // A wrong quota would force the same mistakes on every member.
  const Labels own = supervised_labels();
  if (pool.slack > 0 && ((count > 1 && !tells_sizes(targets.prior)) || lies_in_gap(own))) {
    admit(own);
  } else if (count > 1) {
    // An SVM exaggerates any imbalance of its labels, and undoing that is much of a pool's gain.
    start_ = evened(std::move(start_), unlabeled());
  }
}

Labelings Labelings::with_shares(const Vector& shares) const {
  Labelings fixed = *this;
  fixed.low_ = fixed.high_ = shares;
  fixed.fewest_ = fixed.most_ = std::lround(shares[1] * static_cast<double>(unlabeled().size()));
  return fixed;
}

// The labeling of `start_`, under no quota.
Labels Labelings::supervised_labels() const {
  Labels labels = targets_.labels;
  for (const Index i : unlabeled()) {
    if (tasks_.size() == 1) {
      labels[i] = start_(0, i) > 0 ? 1 : 0;
    } else {
      start_.col(i).maxCoeff(&labels[i]);
    }
  }
  return labels;
}

Index Labelings::positives(const Labels& labels, const Task& task) const {
  return (labels(unlabeled()).array() == task.positive).count();
}

// A quota from few labels can force every member through a cluster, although the supervised
// boundary lies in a gap. It does if its counts are plausible and its objective, for each row on a
// task's smaller side, is clearly under the quota's.
bool Labelings::lies_in_gap(const Labels& own) const {
  constexpr double kPlausible = 3;       // standard errors
  constexpr double kClearlyUnder = 0.8;  // a share of the quota's objective
  const auto is_plausible = [&](const Task& task) {
    const double stray = kPlausible * task.counted_error();
    const Index count = positives(own, task);
    return task.quota(-stray) <= count && count <= task.quota(stray);
  };
  const auto cost_a_row = [&](const Labels& labels) {
    double sum = 0;
    for (Index t = 0; t < std::ssize(tasks_); ++t) {
      const Index count = positives(labels, tasks_[t]);
      const Index smaller = std::min(count, std::ssize(unlabeled()) - count);
      if (smaller == 0) return kInfinity;
      const Problem problem{&backing_, tasks_[t].hinges(tasks_[t].signs(labels)), {}};
      const Solution fit = solve(problem, options_.rough(), context_, supervised_.solutions[t]);
      sum += fit.diagnostics.objective / static_cast<double>(smaller);
    }
    return sum;
  };
  const Labels forced = relabel(start_);
  return own != forced && std::ranges::all_of(tasks_, is_plausible) &&
         cost_a_row(own) < kClearlyUnder * cost_a_row(forced);
}

// Widens the quotas to the class counts of `labels`.
void Labelings::admit(const Labels& labels) {
  for (Index t = 0; t < std::ssize(tasks_); ++t) {
    const Index count = positives(labels, tasks_[t]);
    if (tasks_.size() == 1) {
      fewest_ = std::min(fewest_, count);
      most_ = std::max(most_, count);
    } else {
      const double share = static_cast<double>(count) / static_cast<double>(unlabeled().size());
      low_[t] = std::min(low_[t], share);
      high_[t] = std::max(high_[t], share);
    }
  }
}

MatrixF Labelings::of_unlabeled(const Matrix& scores) const {
  return scores(all, unlabeled()).transpose().cast<float>();
}

double Labelings::parity() const {
  const double pull = labeled_pull(supervised_.solutions);
  const double room = targets_.costs(unlabeled()).sum();
  return pull > 0 && room > 0 ? std::max(pull / room, kLeastCostWeight) : 1;
}

Labels Labelings::relabel(const Matrix& scores) const {
  if (tasks_.size() == 1)
    return (tasks_.front().relabel(scores.row(0), fewest_, most_).array() > 0).cast<int>();
  const MatrixF own = of_unlabeled(scores);
  const VectorF offsets = share_offsets(own, low_, high_);
  Labels labels = targets_.labels;
  for (Index k = 0; k < own.rows(); ++k)
    (own.row(k) + offsets.transpose()).maxCoeff(&labels[unlabeled()[k]]);
  return labels;
}

void Labelings::descend(Minimum& state, double weight, Index max_iter) const {
  const auto fit = [&] {
    context_.for_each(std::ssize(tasks_), [&](Index t) {
      const Vector labeling = tasks_[t].signs(state.labels);
      state.solutions[t] = solve({&backing_, tasks_[t].hinges(labeling, weight), {}},
                                 options_.rough(), context_, std::move(state.solutions[t]));
    });
    double sum = 0;
    for (const Solution& solution : state.solutions) sum += solution.diagnostics.objective;
    return sum;
  };
  MethodOptions limited = options_;
  limited.max_iter = max_iter;
  state.alternate(state.labels, fit, [&] { return relabel(state.scores()); }, limited);
}

std::vector<Separator> Labelings::separators(const Minimum& minimum) const {
  std::vector<Separator> result;
  for (const Solution& solution : minimum.solutions) {
    result.emplace_back(backing_, solution);
    result.back().count_rounds(minimum.curve, std::ssize(minimum.curve), minimum.finished);
  }
  if (result.size() > 1) {
    const VectorF offsets = share_offsets(of_unlabeled(minimum.scores()), low_, high_);
    for (Index t = 0; t < offsets.size(); ++t) result[t].shift(-offsets[t]);
    return result;
  }
  const Vector scores = result.front().scores(unlabeled());
  const Index count = positives(minimum.labels, tasks_.front());
  if (count > 0 && count != (scores.array() > 0).count())
    result.front().shift(threshold_of_top(scores, count));
  return result;
}

}  // namespace safessl
