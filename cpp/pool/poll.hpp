// From the members' scores to the pool's probabilities, and to each member's vote.
//
//   member m   q_m = softmax(slope_m scores + offsets_m)
//   the pool   P = sum_m trust_m q_m, and its probabilities are softmax(power log P + shift),
//              with a share `leaning` of the first term given to the first member's own scores
//   m's vote   the class that is largest in ((1 - deference) q_m + deference P) exp(tilt_m),
//              if that leads the baseline's class by the `margin`
//
// So a vote is what the pool would say if that member turned out to deserve more of the trust. If
// the class prior is uncertain, one more vote follows: that of P exp(alternative_tilt).
#pragma once

#include "common/shared_array.hpp"
#include "pool/calibration.hpp"

namespace safessl {

// One member's scores, rows x classes. A row's add up to 0, and their root mean square is about 1.
using MemberScores = SharedArray<float>;

Eigen::Map<const MatrixF> as_matrix(const MemberScores& scores, Index rows, Index classes);

// What the held-out labels made of a member.
struct Standing {
  Calibration calibration;
  Vector tilt;
  double trust = 0;

  void fields(auto&& field) {
    calibration.fields(field);
    field("tilt", tilt);
    field("trust", trust);
  }
};

// And what they made of the pool as a whole.
struct Consensus {
  double power = 1;
  Vector shift;
  Vector tilt;  // added to the pool's logits, it makes their largest the goal's best class
  double leaning = 0;
  double deference = 0;
  double margin = 0;        // the lead in probability that a vote against the baseline needs
  Vector alternative_tilt;  // replaces a member's tilt under the alternative prior; may be empty

  void fields(auto&& field) {
    field("power", power);
    field("shift", shift);
    field("tilt", tilt);
    field("leaning", leaning);
    field("deference", deference);
    field("margin", margin);
    field("alternative_tilt", alternative_tilt);
  }
};

struct Poll {
  MatrixI votes;  // (members, and the alternative prior if there is one) x rows
  Matrix logits;  // rows x classes: the logarithms of the pool's probabilities

  void fields(auto&& field) {
    field("votes", votes);
    field("logits", logits);
  }
};

// Without the `baseline`'s classes there are no votes. A row's result is the same whatever rows
// come with it.
Poll poll(const std::vector<MemberScores>& members, const std::vector<Standing>& standings,
          const Consensus& consensus, const std::optional<Labels>& baseline, Context& context);

}  // namespace safessl
