// Labels spread over a nearest-neighbor graph by Poisson learning (Calder, Cook, Thorpe, Slepcev,
// 2020): each labeled row is a source of its class and a sink of the others, and the scores u solve
//
//   (D - W + decay D) u = sources
//
// Unlike harmonic propagation, this does not flatten out when labels are few. The decay, which the
// paper does not have, keeps the system solvable on a disconnected graph; it is the labeled share
// of the nodes, up to 0.03, so that a label reaches somewhat further than the next one. The
// classes' scores are then shifted as little as it takes to bring their shares within `slack` of
// the prior.
#pragma once

#include "kernel/neighbors.hpp"
#include "methods/task.hpp"

namespace safessl {

struct GraphOptions {
  Index n_neighbors = 10;
  Index n_components = 64;   // distances are taken along this many principal directions
  Index max_nodes = 40'000;  // with more rows, the graph holds the labeled ones and a sample
  double slack = 1.5;        // in standard errors of the labeled shares
  double tol = 1e-3;
  std::uint64_t seed = 0;

  static constexpr bool kDefaults = true;
  void fields(auto&& field) {
    field("n_neighbors", n_neighbors);
    field("n_components", n_components);
    field("max_nodes", max_nodes);
    field("slack", slack);
    field("tol", tol);
    field("seed", seed);
  }
};

// Any row, fitted or new, scores the weighted mean of its nearest nodes.
struct GraphModel {
  Model embedding;
  Rows nodes;
  SharedArray<float> node_scores;  // nodes x classes
  Index n_neighbors = 10;
  float sharpness = kSharpness;

  [[nodiscard]] Matrix scores(const Input& input, Context& context) const;

  void fields(auto&& field) {
    field("embedding", embedding);
    field("nodes", nodes);
    field("node_scores", node_scores);
    field("n_neighbors", n_neighbors);
    field("sharpness", sharpness);
  }
};

struct FittedGraph {
  GraphModel model;
  Matrix scores;                      // rows x classes
  Status status = Status::converged;  // of the diffusion

  void fields(auto&& field) {
    field("model", model);
    field("scores", scores);
    field("status", status);
  }
};

FittedGraph fit_graph(const Input& input, const Targets& targets, const GraphOptions& options,
                      Context& context);

}  // namespace safessl
