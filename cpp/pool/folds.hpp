// The labeled rows, and the folds that hold their labels out in turn. A held-out row stays in as an
// unlabeled one, and the last fold holds nothing out.
#pragma once

#include "common/types.hpp"

namespace safessl {

struct Folds {
  Indices rows;    // the labeled ones
  Labels labels;   // of those
  Labels fold;     // that holds each out, or -1
  Vector weights;  // of each label, with a mean of about 1 in each class
  Index count = 0;
  Index classes = 0;
  Matrix counts;  // folds x classes, of the labels left in

  // `all_labels` has an entry for every row, and the others one for every labeled row.
  Folds(const Labels& all_labels, const Labels& held_by, Vector label_weights);

  // A member fits every fold at once, with the folds' classes side by side as columns.
  [[nodiscard]] Index columns() const { return count * classes; }

  // For each labeled row, a weight under which the classes of fold f are level; 0 if it is held
  // out.
  [[nodiscard]] Vector balanced_weights(Index f) const;

  // From labeled rows x columns() to labeled rows x classes: each row by the fold that held it out,
  // or else by the last.
  [[nodiscard]] MatrixF unseen(const MatrixF& scores) const;
};

}  // namespace safessl
