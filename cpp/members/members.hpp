// The built-in members of SafeClassifier's pool, each fitted on every fold of the labeled rows.
#pragma once

#include <string>
#include <variant>

#include "members/expansion.hpp"
#include "members/forest.hpp"
#include "members/mixture.hpp"

namespace safessl {

// What is saved of a member. Each form has `fields`, and `scores(batch, context)`: rows x classes.
using Function = std::variant<Expansion, Forest, GaussianMixture>;

struct Learned {
  std::string name;
  bool supervised = false;  // whether its fit leaves the unlabeled rows out
  double credit = 0;        // the trust that it starts with, in labels
  Function function;
  // Of the nodes and then of the other labeled rows. A labeled row's are with its label held out.
  MatrixF scores;

  void fields(auto&& field) {
    field("name", name);
    field("supervised", supervised);
    field("credit", credit);
    field("function", function);
    field("scores", scores);
  }
};

struct BuiltIns {
  Anchors anchors;
  std::vector<Learned> members;

  void fields(auto&& field) {
    field("anchors", anchors);
    field("members", members);
  }
};

// A table's columns each mean something of their own. The many columns of a signal, such as an
// image, an embedding or a text, mean something only together.
enum class RowKind : std::uint8_t { table, signal };
constexpr auto names(RowKind /*tag*/) { return std::array{"table", "signal"}; }

// If the survey has no graph, only the supervised members.
BuiltIns fit_built_ins(const Survey& survey, const Input& labeled_rows, const Folds& folds,
                       RowKind kind, std::uint64_t seed, Context& context);

// Each function's scores of new rows.
std::vector<MatrixF> built_in_scores(const Views& views, const Anchors& anchors,
                                     const std::vector<Function>& functions, const Input& input,
                                     Context& context);

}  // namespace safessl
