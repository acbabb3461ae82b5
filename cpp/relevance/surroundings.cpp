#include "relevance/surroundings.hpp"

#include <algorithm>
#include <map>

namespace safessl {
namespace {

constexpr float kDecay = 0.05F;  // a walk has about 20 steps, which cross a class but few gaps
constexpr float kTolerance = 3e-3F;

void check_alike(const Rows& anchors, const Rows& rows) {
  anchors.check();
  require(anchors.columns == rows.columns && anchors.sparse() == rows.sparse(), kMisfit);
}

MatrixF reach(const Graph& graph, const Rows& of_labels, const Labels& fold, Context& context) {
  const Index columns = std::max(fold.maxCoeff(), -1) + 2;
  MatrixF sources = MatrixF::Zero(graph.affinity.count, columns);
  for (Index i = 0; i < of_labels.count; ++i) {
    for (Index k = of_labels.indptr[i]; k < of_labels.indptr[i + 1]; ++k) {
      for (Index f = 0; f < columns; ++f) {
        if (f != fold[i]) sources(of_labels.indices[k], f) += of_labels.values[k];
      }
    }
  }
  const RowF scales = kDecay * static_cast<float>(sources.rows()) / column_sums(sources).max(1);
  sources = graph.root_degree.asDiagonal() * sources * scales.matrix().asDiagonal();
  const MatrixF spent = graph.diffuse(sources, kDecay, kTolerance, context).values;
  return (graph.root_degree.cwiseInverse().asDiagonal() * spent).cwiseMax(0);
}

}  // namespace

Anchors make_anchors(const Views& views, const Input& labeled, Context& context) {
  Features features = views.features(labeled, context);
  return {std::move(features.given), std::move(features.ranked)};
}

MatrixF main_coordinates(const Survey& survey, Index count) {
  const Rows& ranked = survey.features.ranked;
  return ranked.matrix().leftCols(std::clamp<Index>(count, 0, ranked.columns));
}

Surroundings surroundings(const Survey& survey, const Anchors& anchors, const Labels& fold,
                          Context& context) {
  require(survey.has_graph() && fold.size() > 0 && fold.size() == anchors.ranked.count,
          "there must be a graph, and some labels with a fold for each");
  const Views& views = survey.views;
  Features labeled;
  anchors.ranked.check();
  labeled.ranked = anchors.ranked;
  Surroundings found;
  found.of_nodes = survey.averaging;
  found.of_labels = views.averaging(views.nearest_nodes(labeled, context));
  found.reach = reach(survey.graph, found.of_labels, fold, context);
  found.spread = survey.spread;
  return found;
}

VectorF anchor_gaps(const Rows& anchors, Index count, Context& context) {
  anchors.check();
  Indices chosen;
  for (Index i = 0; i < anchors.count; i += anchors.count / std::max<Index>(count, 1) + 1) {
    chosen.push_back(i);
  }
  return nearest(anchors, anchors.take(chosen), 2, context).distances.rightCols(1);
}

Location locate(const Views& views, const Rows& anchors, const VectorF& node_values,
                const Input& input, Context& context) {
  const Features features = views.features(input, context);
  check_alike(anchors, features.given);
  require(node_values.size() == views.nodes.count, kMisfit);
  Location found{Vector::Zero(input.count), nearest(anchors, features.given, 1, context).distances};
  if (views.nodes.count > 0) {
    const Neighbors near = views.nearest_nodes(features, context);
    found.means = row_products(views.averaging(near), node_values.cast<double>(), context);
  }
  return found;
}

Labels nearest_of_class(const Views& views, const Rows& anchors, const Labels& labels,
                        const Input& input, const Labels& wanted, Context& context) {
  const Rows rows = views.given.encode(input, context);
  check_alike(anchors, rows);
  require(labels.size() == anchors.count && wanted.size() == rows.count, kMisfit);
  std::map<int, Indices> members;
  std::map<int, Indices> askers;
  for (Index i = 0; i < labels.size(); ++i) members[labels[i]].push_back(i);
  for (Index i = 0; i < wanted.size(); ++i) askers[wanted[i]].push_back(i);
  Labels found(rows.count);
  for (const auto& [label, asking] : askers) {
    const Indices& own = members[label];
    const MatrixI ids = nearest(anchors.take(own), rows.take(asking), 1, context).ids;
    for (Index i = 0; i < ids.rows(); ++i) found[asking[i]] = static_cast<int>(own[ids(i, 0)]);
  }
  return found;
}

}  // namespace safessl
