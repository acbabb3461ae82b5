// Where rows lie among the surveyed rows and the labeled ones. This is what `relevance` and
// `explain` measure; python/safessl/_classifier/relevance.py weighs it.
#pragma once

#include "pool/batch.hpp"
#include "pool/survey.hpp"

namespace safessl {

// Some labeled rows in a survey's views. Below, anchors that are `Rows` are in the given view.
Anchors make_anchors(const Views& views, const Input& labeled, Context& context);

// nodes x at most `count`: the leading principal coordinates.
MatrixF main_coordinates(const Survey& survey, Index count);

struct Surroundings {
  Rows of_nodes;   // nodes x nodes: each one's weights on its neighbors, which add up to 1
  Rows of_labels;  // and labels x nodes
  // nodes x (folds + 1): how much of a random walk from the node is spent at labels, where 1 is the
  // average. Each column leaves out its fold's labels, and the last leaves out none.
  MatrixF reach;
  VectorF spread;  // each node's mean squared distance to its neighbors, in the given view

  void fields(auto&& field) {
    field("of_nodes", of_nodes);
    field("of_labels", of_labels);
    field("reach", reach);
    field("spread", spread);
  }
};

// `fold` has an entry for each anchor: the fold that holds it out, or -1.
Surroundings surroundings(const Survey& survey, const Anchors& anchors, const Labels& fold,
                          Context& context);

// The squared distance from about `count` evenly spaced anchors to the nearest other one.
VectorF anchor_gaps(const Rows& anchors, Index count, Context& context);

struct Location {
  Vector means;  // of the nodes' values around each row; 0 without nodes
  VectorF gaps;  // the squared distance to the nearest anchor

  void fields(auto&& field) {
    field("means", means);
    field("gaps", gaps);
  }
};

// A row's result is the same whatever rows come with it.
Location locate(const Views& views, const Rows& anchors, const VectorF& node_values,
                const Input& input, Context& context);

// For each row, the nearest of the anchors whose label is the row's `wanted` one.
Labels nearest_of_class(const Views& views, const Rows& anchors, const Labels& labels,
                        const Input& input, const Labels& wanted, Context& context);

}  // namespace safessl
