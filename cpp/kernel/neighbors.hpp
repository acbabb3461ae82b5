// Exact nearest neighbors, on the same tiles as the kernels, and the graph that they make.
#pragma once

#include "kernel/product.hpp"

namespace safessl {

// queries x k, nearest first; of equally near rows, the earlier.
struct Neighbors {
  MatrixI ids;
  MatrixF distances;  // squared
};

// A row that is among `rows` finds itself. k is cut to the number of rows.
Neighbors nearest(const Rows& rows, const Rows& queries, Index k, Context& context);

// The positions of dense rows, in an order in which each `group` of them lies close together.
Indices spatial_order(const Rows& rows, Index group);

// A neighbor at distance d weighs exp(-sharpness d^2 / d_k^2), where d_k is the distance of the
// query's farthest neighbor. At this value that one weighs 2% of a copy of the query.
inline constexpr float kSharpness = 4;

// A queries x `rows` matrix of weights. Multiplied by the rows' values, it gives each query the
// weighted mean of its neighbors' values.
// Given the rows' own d_k^2 as `reaches`, a weight is the geometric mean of the query's for the row
// and the row's for the query, so that a row in a dense place does not speak for all around it.
Rows neighbor_averaging(const Neighbors& neighbors, Index rows, float sharpness,
                        const VectorF& reaches = {});

using Entries = std::vector<std::pair<Index, Index>>;  // rows and columns

struct Diffusion {
  MatrixF values;
  Status status = Status::converged;
};

// The symmetrized weights W of each row's neighbors, without self-loops, and their sums D.
struct Graph {
  Rows affinity;  // D^-1/2 W D^-1/2
  VectorF root_degree;

  // `own` holds the neighbors of the rows among themselves. Two rows that give each other the
  // weights a and b are joined by one_sided (a + b) / 2 + (1 - one_sided) sqrt(a b). So a link that
  // only one of them makes, as a stray row does into a cluster, counts by `one_sided`.
  static Graph make(const Neighbors& own, float one_sided = 1);

  // Solves (I - affinity + decay I) out = sources, each column to a relative residual of `tol`.
  // The `held` entries stay at 0, as their sources must be.
  [[nodiscard]] Diffusion diffuse(MatrixF sources, float decay, float tol, Context& context,
                                  const Entries& held = {}) const;
};

}  // namespace safessl
