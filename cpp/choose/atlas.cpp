#include "choose/atlas.hpp"

#include <algorithm>
#include <cmath>

namespace safessl {
namespace {

// Of a point's squared length. On public data, anything from 0.3 to 0.7 does about as well.
constexpr float kGraphShare = 0.35F;

constexpr double kUsualShare = 0.85;  // of the nodes, which count as fully typical

// Each row's mean squared distance from its neighbors, on a sphere of radius 1. The constant keeps
// a thin cluster from counting as remote only because the others are very tight.
VectorF remoteness(const Neighbors& neighbors) {
  constexpr float kNear = 0.1F;
  return neighbors.distances.rowwise().mean().array() + kNear;
}

}  // namespace

Atlas::Atlas(const Survey& survey, Index classes) : views_(survey.views) {
  require(survey.has_graph() && classes > 0, "an atlas needs a graph, and at least one class");
  diffusion_ = survey.diffusion_coordinates(classes);
  VectorF all = remoteness(survey.neighbors);
  const auto usual =
      all.begin() + static_cast<Index>(kUsualShare * static_cast<double>(all.size()));
  std::ranges::nth_element(all, usual);
  usual_remoteness_ = *usual;
}

Places Atlas::place(const Input& input, Context& context) const {
  const Features features = views_.features(input, context);
  const Neighbors neighbors = views_.nearest_nodes(features, context);
  const Rows averaging = views_.averaging(neighbors);
  MatrixF points(input.count, diffusion_.columns + features.ranked.columns);
  points << times(averaging, diffusion_.matrix(), context), features.ranked.matrix();
  for (auto point : points.rowwise()) {
    point.head(diffusion_.columns).normalize();
    point.head(diffusion_.columns) *= std::sqrt(kGraphShare);
    point.tail(features.ranked.columns).normalize();
    point.tail(features.ranked.columns) *= std::sqrt(1 - kGraphShare);
  }
  return {std::move(points), (usual_remoteness_ / remoteness(neighbors).array()).min(1).square()};
}

}  // namespace safessl
