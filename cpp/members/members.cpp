#include "members/members.hpp"

#include "common/lazy.hpp"
#include "members/propagation.hpp"
#include "members/ridge.hpp"
#include "members/self_training.hpp"
#include "members/telling.hpp"

namespace safessl {
namespace {

using Learner = std::function<Fit<Function>(const Lesson&, Context&)>;

// Calls learn(options..., lesson, context), whatever form it returns.
Learner with(auto learn, auto... options) {
  return [=](const Lesson& lesson, Context& context) -> Fit<Function> {
    auto [function, nodes, held_out] = [&] {
      auto fit = learn(options..., lesson, context);
      if constexpr (std::is_same_v<decltype(fit), FoldedExpansion>) {
        return fit.unfold(lesson, context);
      } else {
        return fit;
      }
    }();
    return {std::move(function), std::move(nodes), std::move(held_out)};
  };
}

// The ridge regression that some members start from, which the first of them fits.
struct Start {
  Recipe recipe;
  Lazy<FoldedExpansion> fit;
};

struct Starts {
  Start all_views{{.given = 0.5, .ranked = 0.5, .graph = 1, .principal = 1}, {}};
  Start graph{{.graph = 1}, {}};
};

Learner from(const Start& start, auto self_train) {
  return with([&start, self_train](const Lesson& lesson, Context& context) {
    return self_train(start.fit.get([&] { return ridge(start.recipe, lesson, context); }), lesson,
                      context);
  });
}

struct Member {
  const char* name;
  std::array<double, 2> credits;  // for each RowKind; with none, it stays out
  bool supervised;
  Learner learn;
  double most_labels = kInfinity;  // a class; with more it has nothing to add
};

// The credits were chosen on public data. The slowest members come first, so that threads finish
// together.
std::vector<Member> all_members(const Starts& starts) {
  constexpr bool kSupervised = true;
  constexpr double kFew = 300;
  const auto& [all_views, graph] = starts;
  return {
      {"self-trained class means", {0.4, 0.5}, false, from(all_views, self_trained_means), kFew},
      {"self-trained discriminant",
       {0.2, 0.3},
       false,
       from(all_views, self_trained_discriminant),
       kFew},
      {"self-trained graph", {0.2, 0}, false, from(graph, self_trained_graph), kFew},
      {"local propagation", {0.35, 0.45}, false, with(propagate)},
      {"greedy forest", {0.6, 0}, kSupervised, with(grow_forest, ForestOptions{.tries = 4})},
      {"random forest", {0.6, 0}, kSupervised, with(grow_forest, ForestOptions{.tries = 1})},
      {"forest + main axes",
       {0.4, 0},
       kSupervised,
       with(grow_forest, ForestOptions{.tries = 2, .axes = 16})},
      // On a signal it seldom earns much trust, and is kept small.
      {"forest + main axes",
       {0, 0.08},
       kSupervised,
       with(grow_forest, ForestOptions{.trees = 48, .tries = 2, .axes = 16, .most_seen = 2048})},
      {"mixture", {0.1, 0.08}, false, with(fit_mixture), kFew},
      {"graph + rbf + linear",
       {0.35, 0},
       false,
       with(ridge, Recipe{.given = 0.5, .columns = 1, .graph = 0.5, .noise = 0.5})},
      {"graph", {0, 0.3}, false, with(ridge, Recipe{.graph = 1})},
      {"rbf + rbf on ranks",
       {0.2, 0.08},
       kSupervised,
       with(ridge, Recipe{.given = 1, .ranked = 1, .noise = 0.4})},
      {"linear", {0.15, 0.17}, kSupervised, with(ridge, Recipe{.columns = 1, .noise = 0.4})},
      {"telling columns", {0.7, 0}, kSupervised, with(fit_telling_columns)},
      {"whitened", {0.1, 0.08}, kSupervised, with(ridge, Recipe{.whitened = 1, .noise = 0.3})},
  };
}

}  // namespace

BuiltIns fit_built_ins(const Survey& survey, const Input& labeled_rows, const Folds& folds,
                       RowKind kind, std::uint64_t seed, Context& context) {
  const Lesson lesson(survey, labeled_rows, folds, seed, context);
  const auto credit = [&](const Member& member) { return member.credits[static_cast<int>(kind)]; };
  const Starts starts;
  std::vector<Member> members = all_members(starts);
  std::erase_if(members, [&](const Member& member) {
    return credit(member) == 0 || folds.counts.bottomRows<1>().minCoeff() > member.most_labels ||
           !(member.supervised || survey.has_graph());
  });
  BuiltIns fitted{lesson.anchors, std::vector<Learned>(members.size())};
  context.for_each(std::ssize(members), [&](Index m) {
    Fit<Function> fit = members[m].learn(lesson, context);
    fit.nodes.conservativeResize(std::max(fit.nodes.rows(), folds.rows.back() + 1),
                                 Eigen::NoChange);
    fit.nodes(folds.rows, Eigen::placeholders::all) = fit.held_out;
    fitted.members[m] = {members[m].name, members[m].supervised, credit(members[m]),
                         std::move(fit.function), std::move(fit.nodes)};
  });
  return fitted;
}

std::vector<MatrixF> built_in_scores(const Views& views, const Anchors& anchors,
                                     const std::vector<Function>& functions, const Input& input,
                                     Context& context) {
  const Batch batch(views, anchors, views.features(input, context));
  std::vector<MatrixF> scores;
  scores.reserve(functions.size());
  for (const Function& function : functions) {
    scores.push_back(
        std::visit([&](const auto& form) { return form.scores(batch, context); }, function));
  }
  return scores;
}

}  // namespace safessl
