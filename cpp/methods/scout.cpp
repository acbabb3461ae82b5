#include "methods/scout.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

#include "kernel/backing.hpp"
#include "kernel/sampling.hpp"
#include "pool/calibration.hpp"
#include "pool/shares.hpp"

namespace safessl {
namespace {

using Eigen::placeholders::all;

// The fit is cubic in the labeled rows, and must stay small beside that of any method.
constexpr double kLabeledRows = 200;
constexpr Index kFewestOfAClass = 3;  // labels in the sample, if it has them
constexpr Index kMostClasses = 300;
constexpr Index kUnlabeledRows = 1000;  // they tell a share to 1.6 points, far better than labels
constexpr double kRidge = 0.3;          // times the rows' variance in the kernel's space
// These methods enforce the shares, so they cannot wait for many labels before they leave the
// ratio.
constexpr double kEnoughLabels = 1;
// The surprise that a random draw of labels is allowed. Less would cost such draws much of their
// gain, and more would leave chosen labels unnoticed.
constexpr double kDrawSurprise = 2;

// The labeled rows in their class ratio, and the unlabeled ones.
std::pair<Indices, Indices> choose_rows(const Labels& labels, const Vector& counts) {
  std::vector<Indices> groups(counts.size() + 1);
  for (Index i = 0; i < labels.size(); ++i) groups[labels[i] + 1].push_back(i);
  std::pair<Indices, Indices> rows;
  const auto draw = [&](Index group, Index size, Indices& into) {
    for (const Index k : some_rows(std::ssize(groups[group]), size, Random(0, group)))
      into.push_back(groups[group][k]);
  };
  for (Index c = 0; c < counts.size(); ++c) {
    const Index size = std::lround(kLabeledRows * counts[c] / counts.sum());
    draw(c + 1, std::max(size, kFewestOfAClass), rows.first);
  }
  draw(0, kUnlabeledRows, rows.second);
  return rows;
}

struct Ridge {
  Model model;
  Logits held_out;  // each row's scores, had it been left out
};

// With H = (K + ridges)^-1 and P = H - H 1 1' H / (1' H 1), the coefficients are P Y, and a row
// that is left out scores its Y less its coefficient over its entry of P's diagonal.
Ridge fit_ridge(const Space& space, const Labels& labels, Index classes, Context& context) {
  const Index n = labels.size();
  MatrixF gram(n, n);
  gram_backing(space, context)->block(range(0, n), gram.data(), n, context);
  Eigen::MatrixXd system = gram.cast<double>();
  Eigen::MatrixXd targets = Eigen::MatrixXd::Zero(n, classes);
  for (Index i = 0; i < n; ++i) targets(i, labels[i]) = 1;
  const Vector sizes = targets.colwise().sum();
  const double variance = system.diagonal().mean() - system.mean();
  system.diagonal() += kRidge * variance / sizes.mean() * sizes(labels);

  const Eigen::MatrixXd inverse = system.ldlt().solve(Eigen::MatrixXd::Identity(n, n));
  const Vector sums = inverse.rowwise().sum();
  const Vector bias = targets.transpose() * sums / sums.sum();
  const Eigen::MatrixXd coef = inverse * targets - sums * bias.transpose();
  const Eigen::ArrayXd diagonal = inverse.diagonal() - sums.cwiseAbs2() / sums.sum();
  return {space.model(coef.transpose(), bias), targets.array() - coef.array().colwise() / diagonal};
}

}  // namespace

ScoutedShares scout_shares(const Input& input, const KernelOptions& kernel, const Labels& labels,
                           const Vector& counts, Context& context) {
  const Index classes = counts.size();
  require(labels.size() == input.count && classes >= 2 && counts.minCoeff() > 0 &&
              (labels.array() >= kUnlabeled && labels.array() < classes).all(),
          "each row needs a class or -1, and each of two or more classes a label");
  const Vector ratio = counts / counts.sum();
  if (classes > kMostClasses) return {ratio, ratio, ratio};
  auto [rows, unlabeled] = choose_rows(labels, counts);
  const Labels known = labels(rows);
  // The only label of a class cannot be held out.
  Indices held = range(0, known.size());
  std::erase_if(held, [&](Index i) { return counts[known[i]] < 2; });
  if ((counts.array() >= 2).count() < 2 || unlabeled.empty()) return {ratio, ratio, ratio};

  rows.insert(rows.end(), unlabeled.begin(), unlabeled.end());
  const Space space = kernel.kernel == KernelName::precomputed
                          ? Space::make(input, kernel, context).take(rows)
                          : Space::make(input.take(rows), kernel, context);
  const Ridge ridge = fit_ridge(space.take(range(0, known.size())), known, classes, context);
  Logits held_out = ridge.held_out(held, all);
  Logits scores = ridge.model.scores(space.rows, context).bottomRows(std::ssize(unlabeled));
  // `calibrate` expects scores around 0, of about unit length.
  held_out -= 1 / static_cast<double>(classes);
  scores -= 1 / static_cast<double>(classes);
  const double scale = 1 / std::sqrt(held_out.square().rowwise().sum().mean());
  held_out *= scale;
  scores *= scale;
  if (!held_out.allFinite() || !scores.allFinite())
    return {ratio, ratio, ratio};  // the labeled rows are all alike

  const Calibration calibration = calibrate(held_out, known(held), Vector::Ones(std::ssize(held)),
                                            (counts / counts.mean()).array().log(), context);
  const Logits chances = softmax(calibration.logits(scores));
  const Logits held_chances = softmax(calibration.logits(held_out));
  Vector won = Vector::Zero(classes);
  for (const auto& row : scores.rowwise()) {
    Index best = 0;
    row.maxCoeff(&best);
    ++won[best];
  }
  won /= won.sum();
  // Equal counts stand for labels that are no random draw.
  const Surprise if_chosen =
      held_out_surprise(chances, held_chances, known(held), Vector::Ones(classes), kEnoughLabels);
  if (counts.minCoeff() == counts.maxCoeff()) {
    const Vector shares = estimate_shares(chances, ratio, if_chosen);
    return {shares, shares, won};
  }
  // A weak model's probabilities barely vary, but its scores can still show a shift.
  const Surprise by_scores{draw_surprise(scores, held_out), kDrawSurprise};
  const Surprise doubt = std::ranges::max(
      if_chosen, by_scores, {}, [](const Surprise& each) { return each.found / each.tolerated; });
  return {estimate_shares(chances, ratio, {draw_surprise(chances, held_chances), kDrawSurprise}),
          estimate_shares(chances, ratio, doubt), won};
}

}  // namespace safessl
