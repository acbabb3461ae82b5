#include "methods/graph.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernel/principal.hpp"
#include "kernel/sampling.hpp"
#include "methods/share_offsets.hpp"

namespace safessl {
namespace {

using Eigen::placeholders::all;

// A label fades over about 1 / sqrt(decay) edges. With more decay it would stay among its
// neighbors.
constexpr double kMostDecay = 0.03;

Rows as_rows(const Matrix& coordinates) { return Rows::dense(coordinates.cast<float>()); }

Matrix spread(const GraphModel& model, const Neighbors& neighbors, Context& context) {
  const Index n = model.nodes.count;
  const auto scores = MatrixF::Map(model.node_scores.data(), n, model.node_scores.size() / n);
  return times(neighbor_averaging(neighbors, n, model.sharpness), scores, context).cast<double>();
}

Matrix spread(const GraphModel& model, const Rows& encoded, Context& context) {
  const Rows queries = as_rows(model.embedding.scores(encoded, context));
  return spread(model, nearest(model.nodes, queries, model.n_neighbors + 1, context), context);
}

// Nodes that no label reached, such as a cluster without one, follow the nearest that one did.
void fill_unreached(const GraphModel& model, MatrixF& scores, Context& context) {
  Indices reached;
  Indices unreached;
  for (Index i = 0; i < scores.rows(); ++i)
    (scores.row(i).isZero(0) ? unreached : reached).push_back(i);
  if (reached.empty() || unreached.empty()) return;
  const Neighbors found =
      nearest(model.nodes.take(reached), model.nodes.take(unreached), model.n_neighbors, context);
  scores(unreached, all) = times(neighbor_averaging(found, std::ssize(reached), kSharpness),
                                 scores(reached, all), context);
}

// nodes x classes, of unit root mean square. Every class's sources add up to its mean `costs`.
Diffusion poisson(const Graph& graph, const Targets& targets, const GraphOptions& options,
                  Context& context) {
  const Index n = targets.labels.size();
  const Index classes = targets.prior.size();
  Vector counts = Vector::Zero(classes);
  for (const int label : targets.labels) {
    if (label != kUnlabeled) ++counts[label];
  }
  const double largest = std::max(targets.costs.maxCoeff(), std::numeric_limits<double>::min());
  MatrixF sources = MatrixF::Zero(n, classes);
  for (Index i = 0; i < n; ++i) {
    const int label = targets.labels[i];
    if (label == kUnlabeled) continue;
    const auto strength =
        static_cast<float>(targets.costs[i] / largest / counts[label] / graph.root_degree[i]);
    sources.row(i).setConstant(-strength / static_cast<float>(classes));
    sources(i, label) += strength;
  }
  const double decay = std::min(counts.sum() / static_cast<double>(n), kMostDecay);
  auto [scores, status] =
      graph.diffuse(sources, static_cast<float>(decay), static_cast<float>(options.tol), context);
  scores.array().colwise() /= graph.root_degree.array();
  return {scores.stableNormalized() * std::sqrt(static_cast<float>(scores.size())), status};
}

// The rows that become nodes, in an order that their values and labels alone decide. Equally near
// neighbors are told apart by their order, and a table of categories is full of those. Among copies
// of a row the unlabeled come first, so that no class is favored.
Indices choose_nodes(const Input& input, const Labels& labels, const GraphOptions& options,
                     Context& context) {
  const std::vector<std::uint64_t> hashes = row_hashes(input, context);
  Indices order = range(0, input.count);
  std::ranges::sort(order, {}, [&](Index i) { return std::pair(hashes[i], labels[i]); });
  const Index labeled = (labels.array() != kUnlabeled).count();
  Indices ids = sample_rows(labels(order), std::max(options.max_nodes, 2 * labeled), labeled,
                            Random(options.seed));
  for (Index& i : ids) i = order[i];
  return ids;
}

}  // namespace

FittedGraph fit_graph(const Input& input, const Targets& targets, const GraphOptions& options,
                      Context& context) {
  require(options.n_components >= 1 && options.max_nodes >= 2,
          "n_components must be at least 1 and max_nodes at least 2");
  targets.check(input.count);
  const Indices ids = choose_nodes(input, targets.labels, options, context);
  const Space space = Space::make(input.take(ids), {}, context);
  const Targets sample{targets.labels(ids), targets.costs(ids), targets.prior};

  FittedGraph fitted;
  GraphModel& model = fitted.model;
  model.n_neighbors = options.n_neighbors;
  // A typical row's squared length is about 1. A wild one would take every direction for itself.
  const Indices tame = tame_rows(space.rows, 1);
  model.embedding = principal_components(tame.empty() ? space : space.take(tame),
                                         options.n_components, Random(options.seed), context);
  model.nodes = as_rows(model.embedding.scores(space.rows, context));
  const Neighbors own = nearest(model.nodes, model.nodes, options.n_neighbors + 1, context);
  auto [scores, status] = poisson(Graph::make(own), sample, options, context);
  fitted.status = status;
  fill_unreached(model, scores, context);

  const Task task(sample, 0);
  const Eigen::ArrayXd variance = targets.prior.array() * (1 - targets.prior.array()) /
                                  static_cast<double>(task.labeled.size());
  const Vector slack = options.slack * variance.sqrt();
  scores.rowwise() +=
      share_offsets(scores(task.unlabeled, all), targets.prior - slack, targets.prior + slack)
          .transpose();
  model.node_scores = SharedArray<float>::adopt(std::move(scores));

  fitted.scores.resize(input.count, targets.prior.size());
  fitted.scores(ids, all) = spread(model, own, context);
  Indices rest = range(0, input.count);
  for (const Index i : ids) rest[i] = -1;
  std::erase(rest, -1);
  constexpr Index kBlock = 1024;  // rows that one task scores
  context.for_blocks(std::ssize(rest), kBlock, [&](Index begin, Index end) {
    const IndexSpan block(rest.begin() + begin, rest.begin() + end);
    fitted.scores(block, all) = spread(model, space.encoder.encode(input, block, context), context);
  });
  return fitted;
}

Matrix GraphModel::scores(const Input& input, Context& context) const {
  embedding.check(input.columns);
  nodes.check();
  require(nodes.count > 0 && n_neighbors < std::numeric_limits<Index>::max() && !nodes.sparse() &&
              nodes.columns == embedding.intercept.size(),
          "the model's arrays do not fit each other");
  Matrix result(input.count, node_scores.size() / nodes.count);
  embedding.encoder.for_blocks(input, context, [&](Index first, const Rows& block) {
    result.middleRows(first, block.count) = spread(*this, block, context);
  });
  return result;
}

}  // namespace safessl
