#include "safe/game.hpp"

#include <algorithm>
#include <cmath>

#include "safe/proximal.hpp"
#include "solver/linear_program.hpp"

namespace safessl {
namespace {

constexpr double kLeastShare = 1e-9;      // a smaller share of a mixture is rounding
constexpr double kBoundRounding = 1e-18;  // within this, the later weights count as the better
constexpr double kSmoothing = 0.8;        // the best weights' share of the next query
constexpr double kScale = 100;            // lifts gains well above the tolerances of HiGHS
constexpr double kAbsoluteGap = 1e-7;     // a tenth of one row in a million
constexpr double kRelativeGap = 1e-4;
constexpr Index kRoundsPerCandidate = 200;
// The linear program's first try gets this many rounds, over the number of candidates. That solves
// small pools exactly, and large ones in which a few candidates decide.
constexpr Index kFirstTry = 1000;

// Proximal steps take some tens of rounds. If these are not enough, the linear program finishes.
constexpr Index kProximalRounds = 300;
constexpr Index kForgetEvery = 20;  // rounds
// Their reach starts where weights and gains are of one scale. It doubles after a step that keeps
// half of its promise. Otherwise it shrinks if the cuts fit the best weights poorly and the step
// failed, and grows if they fit well, since a longer reach evens out the mixture's gains sooner.
constexpr double kFirstReach = 1;
constexpr double kMostReach = 1e6;  // beyond it the weights would be lost in rounding
constexpr double kShrink = 0.7;
constexpr double kGrow = 1.3;

// The variables are the weights, then theta. Row 0 makes the weights sum to 1.
LinearProgram master_program(const Vector& caps) {
  const Index b = caps.size();
  Vector lower = Vector::Zero(b + 1);
  Vector upper(b + 1);
  lower[b] = -kInfinity;
  upper << caps, kInfinity;
  const Vector theta = Vector::Unit(b + 1, b);
  LinearProgram program(theta, lower, upper);
  program.add_row(Vector::Ones(b + 1) - theta, 1, 1);
  return program;
}

}  // namespace

Vector LinearGains::at(const Vector& counts) const {
  const auto groups = Matrix::Map(counts.data(), own.rows(), counts.size() / own.rows());
  Vector gains = offset;
  for (Index k = 0; k < own.rows(); ++k) {
    gains += own.row(k).cwiseProduct(groups.row(k).head(own.cols()));
    if (shared.size() > 0) gains += groups(k, own.cols()) * shared.row(k);
  }
  return gains;
}

Vector LinearGains::prices(const Vector& weights) const {
  const Index width = own.cols() + (shared.size() > 0 ? 1 : 0);
  Vector result(own.rows() * width);
  for (Index k = 0; k < own.rows(); ++k) {
    result.segment(k * width, own.cols()) = own.row(k).transpose().cwiseProduct(weights);
    if (shared.size() > 0) result[k * width + own.cols()] = shared.row(k).dot(weights);
  }
  return result;
}

void Mixture::move_toward(const Mixture& other, double step) {
  for (Part& part : parts) part.share *= 1 - step;
  std::erase_if(parts, [](const Part& part) { return part.share == 0; });
  for (const Part& part : other.parts) parts.push_back({part.prices, step * part.share});
  counts = (1 - step) * counts + step * other.counts;
}

double tolerance(double bound) { return kAbsoluteGap + kRelativeGap * std::abs(bound); }

Game::Game(const Adversary& adversary, Respond respond, Context& context)
    : adversary_(adversary),
      respond_(std::move(respond)),
      context_(context),
      cuts_(0, adversary.caps().size()),
      weights_(adversary.center()) {}

Equilibrium Game::solve(const LinearGains& gains, const Precision& precision) {
  gains_ = &gains;
  precision_ = precision;
  bound_ = kInfinity;
  for (Index j = 0; j < cuts_.rows(); ++j) cuts_.row(j) = cut_of(responses_[j]);
  ask(Vector(weights_));
  if (responses_.size() == 1 || !adversary_.has_choice()) {
    shares_ = Vector::Unit(cuts_.rows(), cuts_.rows() - 1);
  }

  const Index b = cuts_.cols();
  const bool solved = !adversary_.has_choice() ||
                      (reach_ == 0 && cut_planes(std::max<Index>(kFirstTry / b, 1))) ||
                      step_proximally() || cut_planes(kRoundsPerCandidate * b);

  forget_unused();
  Mixture mixture{{}, Vector::Zero(responses_.front().counts.size())};
  for (Index j = 0; j < shares_.size(); ++j) {
    mixture.parts.push_back({responses_[j].prices, shares_[j]});
    mixture.counts += shares_[j] * responses_[j].counts;
  }
  return {weights_, std::move(mixture), bound_, rounds_,
          solved ? Status::converged : Status::iteration_limit};
}

Vector Game::cut_of(const Response& response) const {
  const Vector gain = gains_->at(response.counts);
  return gain.array() + Adversary::kMeanShare * (adversary_.center().dot(gain) - gain.array());
}

// Adds the best response to `weights`, with no share yet, and returns its cut.
Vector Game::ask(const Vector& weights) {
  context_.poll();
  Vector prices = gains_->prices(adversary_.tilt(weights));
  Vector counts = respond_(prices);
  responses_.push_back({std::move(prices), std::move(counts)});
  Vector cut = cut_of(responses_.back());
  const Index count = std::ssize(responses_);
  cuts_.conservativeResize(count, Eigen::NoChange);
  cuts_.row(count - 1) = cut;
  shares_.conservativeResizeLike(Vector::Zero(count));
  if (const double value = weights.dot(cut); value <= bound_ + kBoundRounding) {
    bound_ = value;
    weights_ = weights;
  }
  return cut;
}

void Game::forget_unused() {
  Indices used;
  std::vector<Response> kept;
  for (Index j = 0; j < shares_.size(); ++j) {
    if (shares_[j] <= kLeastShare) continue;
    used.push_back(j);
    kept.push_back(std::move(responses_[j]));
  }
  responses_ = std::move(kept);
  cuts_ = cuts_(used, Eigen::placeholders::all).eval();
  shares_ = shares_(used).eval();
  shares_ /= shares_.sum();
}

double Game::allowed_gap() const {
  return std::max(tolerance(bound_), precision_.roughness * (bound_ - precision_.known));
}

// Whether the linear program solved the game within `most_rounds`.
bool Game::cut_planes(Index most_rounds) {
  const Index b = cuts_.cols();
  LinearProgram program = master_program(adversary_.caps());
  Index rows = 0;
  for (Index round = 0; round < most_rounds; ++round) {
    ++rounds_;
    for (; rows < cuts_.rows(); ++rows) {
      program.add_row((Vector(b + 1) << -kScale * cuts_.row(rows).transpose(), 1).finished(), 0,
                      kInfinity);
    }
    const LinearProgram::Solution solution = program.solve();
    const double theta = solution.objective / kScale;
    Vector weights = solution.x.head(b).cwiseMax(0).cwiseMin(adversary_.caps());
    weights /= weights.sum();
    shares_ = solution.row_duals.tail(rows).cwiseMax(0);
    shares_ /= shares_.sum();
    const auto solved = [&] { return bound_ - theta <= allowed_gap(); };
    if (!solved()) {
      const Vector cut = ask(weights + kSmoothing * (weights_ - weights));
      if (weights.dot(cut) > theta + tolerance(theta) / 2) continue;
    }
    // The program's own weights are a vertex: their zeros and ties are exact.
    ask(weights);
    if (solved()) return true;
  }
  return false;
}

// Whether proximal steps solved the game.
bool Game::step_proximally() {
  if (reach_ == 0) reach_ = kFirstReach;
  for (Index round = 1; round <= kProximalRounds; ++round) {
    const Vector weights = proximal_step(cuts_, adversary_, weights_, bound_, reach_, shares_);
    const Vector mixed = cuts_.transpose() * shares_;
    const double merit = adversary_.worst_case(mixed);
    // Gaps under the mean gain's share only choose among equally safe predictions, and take long.
    if (bound_ - std::max(merit, precision_.known) <=
        std::max(allowed_gap(), Adversary::kMeanShare)) {
      return true;
    }
    ++rounds_;
    if (round % kForgetEvery == 0) forget_unused();
    const double before = bound_;
    const double promised = before - mixed.dot(weights);
    const bool cuts_fit = before - mixed.dot(weights_) < tolerance(before);
    const double fall = before - ask(weights).dot(weights);
    if (2 * fall > promised) {
      reach_ *= 2;
    } else if (cuts_fit) {
      reach_ *= kGrow;
    } else if (fall < 0) {
      reach_ *= kShrink;
    }
    reach_ = std::min(reach_, kMostReach);
  }
  return false;
}

}  // namespace safessl
