// A forest of randomized trees, each grown until its leaves are pure.
//
// A split is the best of a few random ones, by Gini impurity. Each of those parts two rows of
// different classes, at a random point of a column in which they differ: that needs no sorting,
// ignores units, and finds the filled columns of sparse rows. A tree sees most of each class's
// labels, and the trees that did not see a row give its held-out scores, so there are no folds.
#pragma once

#include "members/lesson.hpp"

namespace safessl {

struct Forest {
  static constexpr float kNever = std::numeric_limits<float>::infinity();  // a leaf's threshold

  Labels
      columns;  // those of the given view that the trees read; after them come `axes` ranked ones
  Index axes = 0;
  Labels roots;
  // A row goes from a node to `next`, or to the node after that if its `input` is over `threshold`.
  // A leaf leads to itself, and names its `label`.
  Labels input;
  VectorF threshold;
  Labels next;
  Labels label;
  // A class with a share p of the votes scores scale * log(1 + boost * p / floor), less their mean.
  float floor = 0;
  float scale = 1;
  VectorF boosts;

  [[nodiscard]] MatrixF scores(const Batch& batch, Context& context) const;
  // What the trees read of the rows `ids`: rows x inputs.
  [[nodiscard]] MatrixF read_inputs(const Features& features, IndexSpan ids) const;
  // The scores of such rows without the votes at which `silent`, trees x rows, is set.
  [[nodiscard]] MatrixF scores_without(const RowMajor<std::uint8_t>& silent,
                                       const MatrixF& inputs) const;

  void fields(auto&& field) {
    field("columns", columns);
    field("axes", axes);
    field("roots", roots);
    field("input", input);
    field("threshold", threshold);
    field("next", next);
    field("label", label);
    field("floor", floor);
    field("scale", scale);
    field("boosts", boosts);
  }
};

struct ForestOptions {
  Index trees = 128;
  double tries = 1;         // the splits that a node tries, over the square root of the inputs
  Index axes = 0;           // the most principal axes that join the columns
  double most_seen = 4096;  // labels a tree, which bounds its time and size
};

Fit<Forest> grow_forest(const ForestOptions& options, const Lesson& lesson, Context& context);

}  // namespace safessl
