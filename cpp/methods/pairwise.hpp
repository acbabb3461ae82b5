// A model of three or more classes that has a score for each pair of them, and its vote.
//
// Pairs come in the order (0, 1), (0, 2), ..., (1, 2), ... As in LIBSVM, a positive score is a vote
// for the pair's first class, and any other for its second.
#pragma once

#include "kernel/space.hpp"

namespace safessl {

inline Index count_pairs(Index classes) { return classes * (classes - 1) / 2; }

// The place of a pair in that order, for first < second.
inline Index pair_number(Index first, Index second, Index classes) {
  return count_pairs(classes) - count_pairs(classes - first) + second - first - 1;
}

// LIBSVM's layout of the coefficients has a column for each support row, class after class, and
// classes - 1 rows. This is the row that holds those of class `own` in its pair with `other`.
inline Index coef_row(Index own, Index other) { return other - (other > own ? 1 : 0); }

// Both are rows x classes.
struct PairwiseVotes {
  // The pairs that a class wins, plus its summed scores squeezed into (-1/3, 1/3), as scikit-learn
  // reports them.
  Matrix scores;
  // A class's lowest score against any other: positive only if it wins all its pairs.
  Matrix margins;

  void fields(auto&& field) {
    field("scores", scores);
    field("margins", margins);
  }
};

struct PairwiseModel {
  // Has an intercept for each pair. If it is linear, it also has a row of weights for each pair.
  // Otherwise its basis is the support rows, and its `coef` is in LIBSVM's layout.
  Model pairs;
  Indices n_support;  // of each class

  // `support` holds the support rows, class after class, and `coef` is in LIBSVM's layout.
  static PairwiseModel make(const Space& support, Indices n_support, const Matrix& coef,
                            Vector intercept);

  // Besides the result, this takes memory for a block of rows only.
  [[nodiscard]] PairwiseVotes vote(const Input& input, Context& context) const;
  [[nodiscard]] PairwiseVotes vote(const Rows& encoded, Context& context) const;

  // pairs x columns: what multiplies an encoded row. For the linear kernel only.
  [[nodiscard]] MatrixF weights() const;

  void fields(auto&& field) {
    pairs.fields(field);
    field("n_support", n_support);
  }
};

}  // namespace safessl
