// The ways in which the pool looks at a row. They are learned from all rows and use no labels.
#pragma once

#include "kernel/neighbors.hpp"
#include "kernel/principal.hpp"
#include "pool/column_ranks.hpp"

namespace safessl {

inline constexpr const char* kMisfit = "the model's arrays do not fit each other";

inline constexpr double kMostlyZeros = 0.05;  // the density of word counts and the like

// As one product, which is much faster than a reduction down a row-major matrix.
RowF column_sums(const MatrixF& matrix);

struct Features {
  Rows given;   // the columns as they came, under one factor that makes their total variance 1
  Rows ranked;  // the principal coordinates of the columns' ranks, also of total variance 1
  // `ranked`; for a narrow table, the principal coordinates of its standardized columns; and last
  // the logarithm of the row's length, which tells a compact class from a diffuse one around it.
  Rows linear;
};

struct Views {
  Encoder given;
  Encoder standard;
  ColumnRanks ranks;  // empty for rows that are mostly zeros, which are scaled to length 1 instead
  Model ranked_axes;
  Model standard_axes;  // no outputs for a wide table
  float lift = 1;       // of the rows off their plane, before they are scaled to length 1 as nodes
  Rows nodes;
  VectorF reaches;               // each node's squared distance from its farthest neighbor, or none
  Index n_neighbors = 16;        // of a row among the nodes, where a node finds itself first
  float sharpness = kSharpness;  // of their weights
  float shortest = 0.1F;         // added to a squared length before its logarithm is taken

  // The views of `input`, whose rows all become nodes, and its features.
  static std::pair<Views, Features> make(const Input& input, std::uint64_t seed, Context& context);

  [[nodiscard]] Features features(const Input& input, Context& context) const;
  [[nodiscard]] Neighbors nearest_nodes(const Features& features, Context& context) const;
  // rows x nodes: each row's weights on those neighbors, which add up to 1.
  [[nodiscard]] Rows averaging(const Neighbors& neighbors) const;

  void fields(auto&& field) {
    field("given", given);
    field("standard", standard);
    field("ranks", ranks);
    field("ranked_axes", ranked_axes);
    field("standard_axes", standard_axes);
    field("lift", lift);
    field("nodes", nodes);
    field("reaches", reaches);
    field("n_neighbors", n_neighbors);
    field("sharpness", sharpness);
    field("shortest", shortest);
  }
};

}  // namespace safessl
