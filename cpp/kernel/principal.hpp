// Leading eigenvectors by subspace iteration, and principal components from them.
#pragma once

#include "common/random.hpp"
#include "kernel/space.hpp"

namespace safessl {

struct Spectrum {
  Vector values;   // falling
  Matrix vectors;  // one a column, orthonormal
};

using BlockProduct = std::function<MatrixF(const MatrixF&)>;

// Of a positive semi-definite matrix of `size` rows, given as its product with a block of columns,
// which is called `rounds` + 1 times. Directions with no weight are left out, but one remains.
// `sharpen`, a steeper function of the same matrix, takes its place in all calls but the last.
Spectrum leading_spectrum(const BlockProduct& multiply, Index size, Index count, int rounds,
                          Random random, Context& context, const BlockProduct& sharpen = {});

// A linear model whose outputs are a row's coordinates along the main directions of `space`'s
// encoded rows, at most `count`. Sparse rows are centered implicitly.
Model principal_components(const Space& space, Index count, Random random, Context& context);

}  // namespace safessl
