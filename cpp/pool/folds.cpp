#include "pool/folds.hpp"

namespace safessl {

Folds::Folds(const Labels& all_labels, const Labels& held_by, Vector label_weights)
    : weights(std::move(label_weights)) {
  for (Index i = 0; i < all_labels.size(); ++i) {
    if (all_labels[i] >= 0) rows.push_back(i);
  }
  const Index labeled = std::ssize(rows);
  require(labeled > 0 && held_by.size() == labeled && held_by.maxCoeff() < labeled &&
              all_labels.maxCoeff() < labeled,
          "there must be labeled rows of every class, and a fold for each");
  require(weights.size() == labeled && weights.allFinite() && weights.minCoeff() > 0,
          "each label needs a weight above 0");
  labels = all_labels(rows);
  fold = held_by.cwiseMax(-1);
  count = fold.maxCoeff() + 2;
  classes = labels.maxCoeff() + 1;
  counts.setZero(count, classes);
  for (Index i = 0; i < labeled; ++i) {
    counts.col(labels[i]).array() += 1;
    if (fold[i] >= 0) --counts(fold[i], labels[i]);
  }
  require(counts.minCoeff() > 0, "every fold must keep a label of every class");
}

Vector Folds::balanced_weights(Index f) const {
  const Eigen::ArrayXd by_class = counts.row(f).mean() / counts.row(f).transpose().array();
  return (fold.array() == f).select(0, by_class(labels) * weights.array());
}

MatrixF Folds::unseen(const MatrixF& scores) const {
  MatrixF out = scores.rightCols(classes);
  for (Index i = 0; i < fold.size(); ++i) {
    if (fold[i] >= 0) out.row(i) = scores.row(i).segment(fold[i] * classes, classes);
  }
  return out;
}

}  // namespace safessl
