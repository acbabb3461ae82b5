// What every built-in member learns from: the survey of some rows, the nodes, and the labeled rows.
#pragma once

#include "pool/batch.hpp"
#include "pool/folds.hpp"
#include "pool/survey.hpp"

namespace safessl {

struct Lesson {
  // Some of the anchors, which lie together, and their kernels. Past about a thousand labels a
  // kernel member is the mean of its fits to equal parts.
  struct Part {
    Indices places;  // among the labeled rows
    Matrix given;
    Matrix ranked;
    Matrix dots;       // of the given view, centered on the nodes' mean
    Matrix diffusion;  // coordinates
    Matrix linear;     // features
  };

  const Survey& survey;
  Folds folds;
  std::uint64_t seed = 0;
  std::vector<Part> parts;
  Anchors anchors;
  std::optional<Batch> nodes_batch;
  std::optional<Batch> labeled_batch;
  // Enough of the nodes to place a mean for each class, in rising order. A `FoldedExpansion` holds
  // its folds' scores of these only.
  Indices sampled;
  std::optional<Batch> sample_batch;  // unless they are all
  Rows diffusion;                     // the nodes' coordinates, if the survey has a graph

  // `labeled_rows` are the rows that `dealt` has labels for. They need not be nodes.
  Lesson(const Survey& surveyed, const Input& labeled_rows, Folds dealt, std::uint64_t own_seed,
         Context& context);

  [[nodiscard]] const Batch& nodes() const { return nodes_batch.value(); }
  [[nodiscard]] const Batch& sample() const { return sample_batch ? *sample_batch : nodes(); }
  [[nodiscard]] const Batch& labeled() const { return labeled_batch.value(); }

  // Calls visit(node, fold, label, weight) for every label that each fold leaves in. A label stands
  // at its row's nearest node, which is the row itself if that was surveyed.
  void for_each_label(Context& context, const auto& visit) const {
    const MatrixI& near = labeled().neighbors(context).ids;
    for (Index i = 0; i < folds.labels.size(); ++i) {
      const Index node = folds.rows[i] < nodes().count() ? folds.rows[i] : near(i, 0);
      for (Index f = 0; f < folds.count; ++f) {
        if (folds.fold[i] != f) visit(node, f, folds.labels[i], folds.weights[i]);
      }
    }
  }
};

// A fitted member. Its scores have a root mean square of about 1, and a row's add up to 0.
template <class Form>
struct Fit {
  Form function;
  MatrixF nodes;     // its scores of the nodes
  MatrixF held_out;  // and of each labeled row, from a fit without its label if there is one
};

}  // namespace safessl
