#include "members/propagation.hpp"

namespace safessl {

FoldedExpansion propagate(const Lesson& lesson, Context& context) {
  constexpr float kDecay = 1e-3;  // so that a part of the graph without a label is undecided
  constexpr float kTolerance = 0.02;
  constexpr double kLeastWeight = 0.3;  // a node is held or free, so a light label does not hold it
  const Folds& folds = lesson.folds;
  const Graph& graph = lesson.survey.tight;
  const MatrixF shares =
      (folds.counts.array().colwise() / folds.counts.array().rowwise().sum()).cast<float>();
  MatrixF held = MatrixF::Zero(graph.affinity.count, folds.columns());
  Entries entries;
  lesson.for_each_label(context, [&](Index node, Index f, int label, double weight) {
    if (weight < kLeastWeight) return;
    auto own = held.row(node).segment(f * folds.classes, folds.classes);
    own = -graph.root_degree[node] * shares.row(f);
    own[label] += graph.root_degree[node];
    for (Index c = 0; c < folds.classes; ++c) entries.emplace_back(node, f * folds.classes + c);
  });
  MatrixF sources = times(graph.affinity, held, context);
  for (const auto& [node, column] : entries) sources(node, column) = 0;
  // A diffusion that is cut short is only a more local one, and is judged on held-out labels.
  held += graph.diffuse(std::move(sources), kDecay, kTolerance, context, entries).values;
  Expansion function;
  function.nodes = graph.root_degree.cwiseInverse().asDiagonal() * held;
  function.constant.setZero(1, folds.columns());
  return {std::move(function), lesson, context};
}

}  // namespace safessl
