// The game behind the safe step, for every measure.
//
// A prediction is summed up by counts t that are linear in it (hits, or sums of ranks), and its
// gain over the baseline if candidate i is the truth is a linear function g_i(t). The adversary
// picks weights w on the simplex with w <= caps:
//
//   max over mixtures of predictions   min over w   w.g   =   min over w   max over t   w.g(t)
//
// The right side has one variable a candidate, however many rows there are, and its inner maximum
// has a closed form, the best response. It is solved by cutting planes (Li, Kwok and Zhou, AAAI
// 2016), with a cut for each response t met so far:
//
//   minimise theta   subject to   theta >= w.g(t)
//
// until the best response beats theta by less than the tolerance. The duals of the cuts are the
// optimal mixture. Three departures from the paper. Responses are asked for between the program's w
// and the best w so far, which damps the zigzag of w. A large pool that the program does not solve
// soon goes on by proximal steps (proximal.hpp), which need fewer rounds and cheaper ones. And a
// small share of the mean gain is added to the worst one (adversary.hpp).
#pragma once

#include <functional>

#include "common/context.hpp"
#include "safe/adversary.hpp"

namespace safessl {

// The counts come in groups. A group has a count for each candidate and, unless `shared` is empty,
// a last one that bears on them all:
//
//   g_i = offset_i + sum over groups k of  own(k, i) t(k, i) + shared(k, i) t(k, last)
struct LinearGains {
  Matrix own;
  Matrix shared;
  Vector offset;

  [[nodiscard]] Vector at(const Vector& counts) const;
  // The worth of each count under `weights`.
  [[nodiscard]] Vector prices(const Vector& weights) const;
};

// The counts of the prediction that maximises prices.counts.
using Respond = std::function<Vector(const Vector& prices)>;

// Predictions, each with its share.
struct Mixture {
  struct Part {
    Vector prices;  // the prediction is the response to these
    double share;
  };

  std::vector<Part> parts;
  Vector counts;

  // Gives `other` the share `step` of this mixture.
  void move_toward(const Mixture& other, double step);
};

struct Equilibrium {
  Vector weights;  // the adversary's best
  Mixture mixture;
  double bound = 0;  // no prediction has a larger merit
  Index rounds = 0;
  Status status = Status::converged;
};

// When a game counts as solved, for those who will play it again with other gains.
struct Precision {
  double known = 0;      // a merit that some prediction has; the baseline's is 0
  double roughness = 0;  // the share of the way from there to the bound that may be left
};

class Game {
 public:
  Game(const Adversary& adversary, Respond respond, Context& context);

  // Starts from the responses and the weights that the last call ended with. If the bound comes
  // within the tolerance of the known merit, the mixture may be a poor one.
  Equilibrium solve(const LinearGains& gains, const Precision& precision = {});

 private:
  struct Response {
    Vector prices;
    Vector counts;
  };

  // A response's merit is linear in the weights, with these coefficients.
  [[nodiscard]] Vector cut_of(const Response& response) const;
  Vector ask(const Vector& weights);
  void forget_unused();
  [[nodiscard]] double allowed_gap() const;
  bool cut_planes(Index most_rounds);
  bool step_proximally();

  const Adversary& adversary_;
  Respond respond_;
  Context& context_;
  const LinearGains* gains_ = nullptr;
  Precision precision_;
  std::vector<Response> responses_;
  Matrix cuts_;    // one row a response
  Vector shares_;  // of each response in the mixture
  Vector weights_;
  double bound_ = kInfinity;
  double reach_ = 0;  // of the proximal steps; 0 until they are needed
  Index rounds_ = 0;
};

// How far below `bound` a merit may stay and still count as optimal.
double tolerance(double bound);

}  // namespace safessl
