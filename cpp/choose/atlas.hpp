// Where rows lie, for choosing among them: the small part of a survey that this needs.
#pragma once

#include "pool/survey.hpp"

namespace safessl {

struct Places {
  // A point for each row, of length at most 1. One part of it is the row's place in the graph,
  // which follows clusters of any shape. The other is its direction along the principal axes, which
  // still tells rows apart where the graph says little, as in texts.
  MatrixF points;
  // 1 for most rows, and less for one whose neighbors are unusually far away.
  VectorF typicality;

  void fields(auto&& field) {
    field("points", points);
    field("typicality", typicality);
  }
};

class Atlas {
 public:
  // The survey must have a graph. It is looked at in about as much detail as `classes` need.
  Atlas(const Survey& survey, Index classes);

  // Of any rows, surveyed or not.
  [[nodiscard]] Places place(const Input& input, Context& context) const;

 private:
  Views views_;
  Rows diffusion_;  // of the nodes
  float usual_remoteness_ = 0;
};

}  // namespace safessl
