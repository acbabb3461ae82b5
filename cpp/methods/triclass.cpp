#include "methods/triclass.hpp"

#include <algorithm>
#include <cmath>

#include "methods/bias.hpp"

namespace safessl {
namespace {

constexpr int kIrrelevant = -2;  // a row's state is this, a class, or kUnlabeled to leave it out
constexpr double kTypicalToll = 0.5;  // the mean over rows that are just like the labeled ones
// The toll where resemblance tells nothing. It favors the tube: a row that joins a class on a score
// that is mostly noise confirms that noise, whereas in the tube it teaches w to ignore it.
constexpr double kBlindToll = -0.5;

// classes x rows: a row's mean kernel value with a class's labeled rows, the row itself left out.
// `compared` gets the labeled rows whose class has another.
Matrix resemblances(const Centered& kernel, const Targets& targets, const Indices& labeled,
                    Indices& compared, Context& context) {
  Matrix members = Matrix::Zero(targets.prior.size(), std::ssize(labeled));
  for (Index k = 0; k < members.cols(); ++k) members(targets.labels[labeled[k]], k) = 1;
  const Vector counts = members.rowwise().sum();
  Matrix means = Matrix::Zero(members.rows(), kernel.size());
  kernel.add_rows(labeled, counts.cwiseMax(1).cwiseInverse().asDiagonal() * members, means,
                  context);
  for (const Index i : labeled) {
    const int own = targets.labels[i];
    if (counts[own] < 2) continue;
    means(own, i) =
        (counts[own] * means(own, i) - diagonal(kernel, i, context)) / (counts[own] - 1);
    compared.push_back(i);
  }
  return means;
}

// From 0 to 1: how well resemblance tells the labeled rows' classes apart. Where it cannot, as when
// noise fills most columns, it cannot tell relevant rows from the rest either.
double reliability(const Matrix& resemblance, const Labels& labels, const Indices& compared) {
  // A row's lead is its resemblance to its own class less that to the others. These bound the mean
  // lead over its standard deviation; with two classes, 73% and 79% of the leads are then positive.
  constexpr double kUseless = 0.6;
  constexpr double kReliable = 0.8;
  const auto others = static_cast<double>(resemblance.rows() - 1);
  const Eigen::ArrayXd leads = Eigen::ArrayXd::NullaryExpr(std::ssize(compared), [&](Index k) {
    const double own = resemblance(labels[compared[k]], compared[k]);
    return own - (resemblance.col(compared[k]).sum() - own) / others;
  });
  const double spread = std::sqrt((leads - leads.mean()).square().mean());
  const double separation = leads.mean() / std::max(spread, std::numeric_limits<double>::min());
  return std::clamp((separation - kUseless) / (kReliable - kUseless), 0.0, 1.0);
}

struct Familiarity {
  // For each row, the share of labeled rows that resemble their nearest class less than it does.
  Vector shares;
  double reliability = 1;
};

Familiarity familiarity(const Centered& kernel, const Targets& targets, const Indices& labeled,
                        Context& context) {
  Indices compared;
  const Matrix resemblance = resemblances(kernel, targets, labeled, compared, context);
  if (compared.empty()) return {Vector::Constant(kernel.size(), kTypicalToll)};
  const Vector nearest = resemblance.colwise().maxCoeff();
  Vector reference = nearest(compared);
  std::ranges::sort(reference);
  const auto share_below = [&](double own) {
    return static_cast<double>(std::ranges::lower_bound(reference, own) - reference.begin()) /
           static_cast<double>(reference.size());
  };
  return {nearest.unaryExpr(share_below), reliability(resemblance, targets.labels, compared)};
}

// The outputs' solutions, and the state of every row that they were fitted to.
class Descent {
 public:
  // Starts at the supervised fit, with a free bias.
  Descent(const Operator& kernel, const Targets& targets, const TriClassOptions& settings,
          const SolverOptions& options, Context& context)
      : kernel_(kernel),
        costs_(targets.costs),
        eps_(settings.eps),
        against_(1 / static_cast<double>(targets.prior.size() - 1)),
        solutions_(targets.prior.size() == 2 ? 1 : targets.prior.size()),
        biases_(solutions_.size()),
        context_(context) {
    fit(targets.labels, options);
    const double pull = labeled_pull(solutions_);
    const auto cap = [&](bool irrelevant) {
      Indices rows = range(0, costs_.size());
      std::erase_if(rows, [&](Index i) {
        return targets.labels[i] != kUnlabeled || targets.is_irrelevant(i) != irrelevant;
      });
      if (const double total = costs_(rows).sum(); total > pull) costs_(rows) *= pull / total;
    };
    if (settings.cap_unlabeled) cap(false);
    if (settings.cap_irrelevant) cap(true);
  }

  // Fixes each bias at this share of its present value.
  void fix_biases(double share) {
    for (Index t = 0; t < outputs(); ++t) biases_[t] = share * solutions_[t].bias;
  }

  void fit(const Labels& states, const SolverOptions& options) {
    context_.for_each(outputs(), [&](Index t) {
      Problem problem{&kernel_, std::vector<Loss>(states.size()), biases_[t]};
      for (Index i = 0; i < states.size(); ++i) {
        if (states[i] == kIrrelevant) {
          problem.losses[i] = tube(eps_, costs_[i]);
        } else if (states[i] == positive(t)) {
          problem.losses[i] = hinge(1, costs_[i]);
        } else if (states[i] != kUnlabeled) {
          problem.losses[i] = {-costs_[i], 0, 0, -against_, -against_};
        }
      }
      solutions_[t] = solve(problem, options, context_, std::move(solutions_[t]));
    });
  }

  // Moves the rows `open` to their best states, and returns the objective.
  double reassign(Labels& states, const Indices& open, const Vector& tolls) const {
    // The most that a row can lose by joining a class instead of the tube is about this: its hinge
    // at f = 0 is 1, and with many outputs the other classes' hinges add up to another 1.
    const double most_lost = (1 + eps_) * (outputs() == 1 ? 1 : 2);
    // Tolls are scaled so that from this one on, a row counts as relevant whatever it scores.
    constexpr double kDecisiveToll = 0.8;
    const double unit = most_lost / kDecisiveToll;
    double objective = 0;
    for (const Index j : open) {
      const int best = best_class(j);
      const bool relevant = loss(j, best) < loss(j, kIrrelevant) + unit * tolls[j];
      states[j] = relevant ? best : kIrrelevant;
      if (!relevant) objective += costs_[j] * unit * tolls[j];
    }
    for (Index i = 0; i < states.size(); ++i) objective += costs_[i] * loss(i, states[i]);
    for (const Solution& solution : solutions_) objective += solution.squared_norm() / 2;
    return objective;
  }

  std::vector<Separator> separators() {
    std::vector<Separator> result;
    result.reserve(solutions_.size());
    for (Solution& solution : solutions_) result.emplace_back(kernel_, std::move(solution));
    return result;
  }

 private:
  [[nodiscard]] Index outputs() const { return std::ssize(solutions_); }
  [[nodiscard]] Index positive(Index output) const { return outputs() == 1 ? 1 : output; }

  [[nodiscard]] int best_class(Index i) const {
    if (outputs() == 1) return solutions_[0].scores[i] > 0 ? 1 : 0;
    const auto score = [i](const Solution& solution) { return solution.scores[i]; };
    return static_cast<int>(std::ranges::max_element(solutions_, {}, score) - solutions_.begin());
  }

  [[nodiscard]] double loss(Index i, int state) const {
    double sum = 0;
    for (Index t = 0; t < outputs(); ++t) {
      const double f = solutions_[t].scores[i];
      const double as_class = state == positive(t) ? 1 - f : f + against_;
      sum += std::max(0.0, state == kIrrelevant ? std::abs(f) - eps_ : as_class);
    }
    return sum;
  }

  const Operator& kernel_;
  Vector costs_;
  double eps_;
  double against_;
  std::vector<Solution> solutions_;
  std::vector<std::optional<double>> biases_;
  Context& context_;
};

}  // namespace

FittedTriClass fit_triclass(const Backing& backing, const Targets& targets,
                            const TriClassOptions& settings, const MethodOptions& options,
                            Context& context) {
  require(settings.eps >= 0 && settings.eps < 1 && settings.relevance_prior >= 0,
          "eps must be at least 0 and under 1, and relevance_prior at least 0");
  Labels states = targets.labels;
  Indices open;
  for (Index i = 0; i < states.size(); ++i) {
    if (states[i] != kUnlabeled) continue;
    states[i] = kIrrelevant;
    if (!settings.universum && !targets.is_irrelevant(i) && targets.costs[i] > 0) open.push_back(i);
  }
  const double cut = (1 + settings.eps) / 2;
  if (open.empty()) {
    Descent universum(backing, targets, settings, options.exact(), context);
    universum.fit(states, options.exact());
    return {collect(backing, universum.separators()), cut};
  }

  const Indices labeled = Task(targets, 0).labeled;
  const Centered centered = without_bias(backing, labeled, context);
  const Familiarity familiar = familiarity(centered, targets, labeled, context);
  const Vector tolls = settings.relevance_prior * (familiar.reliability * familiar.shares.array() +
                                                   (1 - familiar.reliability) * kBlindToll);
  for (const Index j : open) states[j] = tolls[j] <= 0 ? kIrrelevant : kUnlabeled;
  const double presumed =
      std::min(settings.relevance_prior * familiar.shares(open).mean(), kTypicalToll);
  Descent descent(centered, targets, settings, options.exact(), context);
  descent.fix_biases(presumed);
  std::vector<double> curve;
  bool finished = false;
  for (;;) {
    descent.fit(states, options.rough());
    Labels next = states;
    curve.push_back(descent.reassign(next, open, tolls));
    finished =
        next == states || (curve.size() > 1 && options.stalled(curve.end()[-2], curve.back()));
    states = std::move(next);
    if (finished || std::ssize(curve) > options.max_iter) break;
  }
  descent.fit(states, options.exact());
  curve.back() = descent.reassign(states, open, tolls);

  std::vector<Separator> separators = descent.separators();
  for (Separator& separator : separators)
    separator.count_rounds(curve, std::ssize(curve), finished);
  return {collect(backing, std::move(separators)), cut * (1 - presumed)};
}

}  // namespace safessl
