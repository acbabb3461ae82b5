// All that the pool learns from some rows without their labels. The rows are the graph's nodes.
#pragma once

#include "pool/views.hpp"

namespace safessl {

struct Survey {
  Views views;
  Features features;
  Neighbors neighbors;  // each node's; it finds itself
  Rows averaging;       // nodes x nodes: each one's weights on those
  Graph graph;
  Graph tight;           // of the few of those neighbors that are nearest in the given view
  MatrixF eigenvectors;  // the smoothest of a random walk on the graph, centered
  Vector roughness;      // their rising eigenvalues
  VectorF spread;        // each node's mean squared distance from its neighbors, in the given view
  VectorF given_mean;
  Vector variances;  // of `features.linear`

  // Without `with_graph` it has no neighbors and no graphs, and serves the supervised members only.
  Survey(const Input& input, bool with_graph, std::uint64_t seed, Context& context);

  [[nodiscard]] bool has_graph() const { return neighbors.ids.size() > 0; }

  // A unit vector for each node, close to another's if a random walk soon gets from one to the
  // other: the eigenvectors, each divided by its eigenvalue plus a decay.
  [[nodiscard]] Rows diffusion_coordinates(Index classes) const;
};

}  // namespace safessl
