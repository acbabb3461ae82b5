// The class shares of the unlabeled rows, for a method that needs them before it starts.
//
// A cheap supervised model scouts ahead: kernel ridge regression, with a free bias and classes of
// equal weight, on a sample of the labeled rows. Its leave-one-out scores have a closed form, so
// one fit gives all that `calibrate` and `estimate_shares` need.
#pragma once

#include "kernel/space.hpp"

namespace safessl {

struct ScoutedShares {
  Vector shares;  // exactly the labeled ratio, if the unlabeled rows agree with it
  Vector freed;   // a bolder estimate, which leaves that ratio on weaker evidence
  Vector won;     // of the rows, on which each class has the highest score

  void fields(auto&& field) {
    field("shares", shares);
    field("freed", freed);
    field("won", won);
  }
};

// `counts` are those of each class's labels. With over 300 classes their ratio stands.
ScoutedShares scout_shares(const Input& input, const KernelOptions& kernel, const Labels& labels,
                           const Vector& counts, Context& context);

}  // namespace safessl
