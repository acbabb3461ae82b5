#include "pool/trust.hpp"

#include <algorithm>
#include <cmath>

#include "kernel/rows.hpp"
#include "kernel/sampling.hpp"

namespace safessl {
namespace {

using Eigen::placeholders::all;

// The reason for each constant is in docs/safe-classifier.md.
constexpr double kImaginedLabels = 3;  // added to each class's count
constexpr double kSlips = 0.03;        // the share of labels that are taken to be random
constexpr double kSoftening = 0.5;     // of the members' logits, before they are mixed
// The alternative prior keeps this fraction of the estimated shift. It is omitted if no two
// classes' logits shift apart by kMinPriorShift.
constexpr double kAlternativeShift = 0.3;
constexpr double kMinPriorShift = 0.05;
constexpr double kMostLeaning = 0.8;
constexpr double kMostMargin = 0.55;     // of an even share of the probability
constexpr double kFewLabels = 15;        // beyond which the leaning and the margin fade
constexpr double kDeferenceLabels = 20;  // beyond which the deference grows, for two doublings
// In the whole ensemble, a member's prior count is scaled, and multiplied by its held-out
// likelihood to a power that falls in proportion to the labels beyond kLikelihoodLabels.
constexpr double kPriorCountScale = 2;
constexpr double kLikelihoodPower = 0.5;
constexpr double kLikelihoodLabels = 20;
// The stacking was fitted on the held-out labels, so the ensemble's logits are overconfident. They
// are multiplied by labels / (labels + kTemperatureLabels), which changes no decision.
constexpr double kTemperatureLabels = 6;
constexpr int kRounds = 40;
constexpr Index kEnoughCells = 300'000;  // of held-out scores, for a calibration
constexpr Index kEnoughRows = 4000;      // unlabeled ones, for shares and cuts

// The rows that some fold held out.
struct HeldOut {
  Indices rows;
  Labels labels;
  Vector weights;

  explicit HeldOut(const Folds& folds) {
    Indices places = range(0, folds.fold.size());
    std::erase_if(places, [&](Index i) { return folds.fold[i] < 0; });
    for (const Index i : places) rows.push_back(folds.rows[i]);
    labels = folds.labels(places);
    weights = folds.weights(places);
  }
};

// A sample of the unlabeled rows, or of the labeled ones if there are no others.
Indices other_rows(const Folds& folds, Index n) {
  Indices rows;
  std::ranges::set_difference(range(0, n), folds.rows, std::back_inserter(rows));
  if (rows.empty()) rows = folds.rows;
  Indices chosen = some_rows(std::ssize(rows), kEnoughRows, Random(0));
  for (Index& i : chosen) i = rows[i];
  return chosen;
}

// Sets the trust, where a mistake on class c costs stakes[c], and the probabilities are tilted to
// match. Any label may be a slip, so that a single row can cost a member only so much.
void stack(const std::vector<MemberScores>& held_scores, const HeldOut& held, const Vector& stakes,
           const Vector& credits, bool is_whole_ensemble,
           const std::vector<Calibration>& calibrations, std::vector<Standing>& standings,
           Context& context) {
  const Index n = held.labels.size();
  const Index classes = stakes.size();
  const Vector relative = (stakes / stakes.maxCoeff()).cwiseMax(1e-30);
  Eigen::MatrixXd chances(n, credits.size());
  context.for_each(credits.size(), [&](Index m) {
    MatrixF own = static_cast<float>(calibrations[m].slope) * as_matrix(held_scores[m], n, classes);
    own.rowwise() += (calibrations[m].offsets.array() + relative.array().log())
                         .matrix()
                         .transpose()
                         .cast<float>();
    softmax_groups(own, classes);
    for (Index i = 0; i < n; ++i) {
      chances(i, m) = (1 - kSlips) * own(i, held.labels[i]) + kSlips / static_cast<double>(classes);
    }
  });
  // Uneven weights say as much as fewer even ones.
  Vector weights = relative(held.labels).cwiseProduct(held.weights);
  weights *= weights.sum() / std::max(weights.squaredNorm(), 1e-300);
  Vector prior_counts = credits;
  if (is_whole_ensemble) {
    // Stacking alone leaves a member that is clearly worse on a few labels most of its prior
    // weight.
    const double power = kLikelihoodPower / std::max(1.0, n / kLikelihoodLabels);
    const Vector log_likelihoods = chances.array().log().matrix().transpose() * weights;
    prior_counts.array() *=
        (power * (log_likelihoods.array() - log_likelihoods.maxCoeff())).max(-30).exp();
    prior_counts *= kPriorCountScale * credits.sum() / prior_counts.sum();
  }
  Vector trust = prior_counts / prior_counts.sum();
  for (int round = 0; round < kRounds; ++round) {
    const Vector claims = chances.transpose() * weights.cwiseQuotient(chances * trust);
    trust = trust.cwiseProduct(claims) + prior_counts;
    trust /= trust.sum();
  }
  for (Index m = 0; m < trust.size(); ++m) standings[m].trust = trust[m];
}

}  // namespace

Weighing weigh(const std::vector<MemberScores>& members, const Vector& credits, const Folds& folds,
               const GoalOptions& options, const MatrixF& coordinates, Context& context) {
  const Index count = std::ssize(members);
  const Index classes = folds.classes;
  const Index n = count > 0 ? members[0].size() / classes : 0;
  require(folds.rows.back() < n && credits.size() == count && credits.minCoeff() > 0,
          "there must be members, each with some credit and with scores for every row");
  require(coordinates.cols() == 0 || coordinates.rows() == n, "coordinates has ",
          coordinates.rows(), " rows; expected ", n);
  const std::unique_ptr<Goal> goal = Goal::make(options, classes);
  HeldOut held(folds);
  const Indices others = other_rows(folds, n);
  const Vector counts = folds.counts.bottomRows<1>();
  const Eigen::ArrayXd padded = counts.array() + kImaginedLabels;
  const Vector assumed = padded / padded.sum();
  const Vector log_prior = (padded / padded.mean()).log();

  const Indices some = some_rows(held.labels.size(), kEnoughCells / classes + 1, Random(0));
  Weighing result{std::vector<Standing>(count),
                  {},
                  Vector(count),
                  {},
                  make_random_selection(counts, held.labels.size())};
  std::vector<Calibration> calibrations(count);
  std::vector<MemberScores> held_scores(count);
  std::vector<MemberScores> other_scores(count);
  context.for_each(count, [&](Index m) {
    const auto scores = as_matrix(members[m], n, classes);
    const MatrixF own = scores(held.rows, all);
    calibrations[m] = calibrate(own(some, all).cast<double>(), held.labels(some),
                                held.weights(some), log_prior, context);
    result.standings[m] = {
        {kSoftening * calibrations[m].slope, kSoftening * calibrations[m].offsets},
        Vector::Zero(classes)};
    held_scores[m] = MemberScores::adopt(own);
    other_scores[m] = MemberScores::adopt(MatrixF(scores(others, all)));
  });
  Consensus& consensus = result.consensus;
  consensus.power = 1 / kSoftening;
  consensus.shift = consensus.tilt = Vector::Zero(classes);
  const double labeled = counts.sum();
  const double scarcity = std::min(1.0, kFewLabels / labeled);
  if (options.leans) consensus.leaning = kMostLeaning * scarcity * scarcity;
  if (!held.rows.empty()) {  // else the baseline is as untested as the rest
    consensus.margin = kMostMargin * options.caution * scarcity / static_cast<double>(classes);
  }
  const double doublings = std::clamp(std::log2(labeled / kDeferenceLabels), 0.0, 2.0);
  consensus.deference = 1 - std::pow(options.caution, 1 + doublings);
  const auto pooled = [&](const std::vector<MemberScores>& scores) -> Logits {
    return poll(scores, result.standings, consensus, {}, context).logits;
  };
  const auto trust_by = [&](const Vector& stakes) {
    stack(held_scores, held, stakes, credits, options.estimate_prior, calibrations,
          result.standings, context);
  };

  // The selection model comes first, from the ensemble that is best for the labels as they are.
  trust_by(Vector::Ones(classes));
  SelectionModel& selection = result.selection;
  Vector feature_prior = assumed;  // the mean probabilities if the selection was by features
  if ((options.prior || options.estimate_prior) && std::ssize(folds.rows) < n) {
    const auto make_sample = [&](const std::vector<MemberScores>& scores, const Indices& rows) {
      SelectionSample sample{pooled(scores).exp(), Eigen::ArrayXXd(std::ssize(rows), 0)};
      if (coordinates.cols() > 0) sample.coordinates = coordinates(rows, all).cast<double>();
      return sample;
    };
    const SelectionSample unlabeled = make_sample(other_scores, others);
    selection = fit_selection_model(make_sample(held_scores, held.rows), held.labels, unlabeled,
                                    counts, assumed);
    feature_prior = unlabeled.probabilities.colwise().mean();
  }
  result.shares = options.prior.value_or(selection.class_prior);
  consensus.shift = selection.shift;
  if (options.prior) {
    // Under a selection by features, the probabilities already account for most of the difference.
    const Vector implied = assumed + selection.by_features() * (feature_prior - assumed);
    consensus.shift = (result.shares.array().max(1e-30) / implied.array()).log();
  }
  // The root of the importance weights trades some of their bias correction for less variance.
  held.weights.array() *= selection.importance_weights.array().sqrt();
  const Vector costs = goal->costs(goal->tilt(pooled(other_scores), result.shares), result.shares);
  const Vector stakes =
      options.class_weights.array() * consensus.shift.array().exp() * costs.array();
  if (!stakes.isConstant(stakes[0]) || selection.by_features() > 0) trust_by(stakes);
  const Logits logits = pooled(other_scores);
  consensus.tilt = goal->tilt(logits, result.shares);
  if (!options.prior && consensus.shift.maxCoeff() - consensus.shift.minCoeff() > kMinPriorShift) {
    const Vector shift = kAlternativeShift * consensus.shift;
    const Logits probabilities =
        softmax(logits.rowwise() + (shift - consensus.shift).transpose().array());
    const Vector tilt = goal->tilt(probabilities.log(), probabilities.colwise().mean());
    consensus.alternative_tilt = (shift + tilt) / consensus.power;
    result.held_out_scores.conservativeResize(count + 1);
    result.held_out_scores[count] = goal->score(
        pooled(held_scores).rowwise() + (shift + tilt - consensus.shift).transpose().array(),
        held.labels, result.shares);
  }

  const Vector whole = consensus.shift + consensus.tilt;
  for (Index m = 0; m < count; ++m) {
    result.standings[m].tilt = whole / consensus.power;
    const Logits own = as_matrix(held_scores[m], held.labels.size(), classes).cast<double>();
    result.held_out_scores[m] =
        goal->score(calibrations[m].logits(own).rowwise() + whole.transpose().array(), held.labels,
                    result.shares);
  }
  if (options.estimate_prior) {
    const double scale = labeled / (labeled + kTemperatureLabels);
    consensus.power *= scale;
    for (Vector* each :
         {&consensus.shift, &consensus.tilt, &selection.shift, &selection.by_class_shift})
      *each *= scale;
  }
  return result;
}

}  // namespace safessl
