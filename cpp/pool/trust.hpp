// How far to trust each member, and where the pool cuts, from labeled rows that they did not see.
//
// The trust is the mixture of the members' probabilities under which the held-out labels are most
// likely, when each member starts with some credit: stacking under a Dirichlet prior. Unlike a
// choice of the best member, it keeps those that are right where the others are wrong. The prior
// itself favors the members whose held-out likelihood is high, as in pseudo-Bayesian model
// averaging (Yao, Vehtari, Simpson and Gelman, 2018).
#pragma once

#include "pool/folds.hpp"
#include "pool/poll.hpp"
#include "pool/selection.hpp"

namespace safessl {

struct Weighing {
  std::vector<Standing> standings;
  Consensus consensus;
  Vector held_out_scores;    // of each vote of the poll, in the goal's measure, or NaN
  Vector shares;             // each class's, of the unlabeled rows
  SelectionModel selection;  // random, unless the goal has a prior or estimates one

  void fields(auto&& field) {
    field("standings", standings);
    field("consensus", consensus);
    field("held_out_scores", held_out_scores);
    field("shares", shares);
    field("selection", selection);
  }
};

// The members' scores are of all rows, a labeled one's with its label held out. Their `credits` are
// in labels. `coordinates` has each row's leading principal coordinates, or no column.
Weighing weigh(const std::vector<MemberScores>& members, const Vector& credits, const Folds& folds,
               const GoalOptions& options, const MatrixF& coordinates, Context& context);

}  // namespace safessl
