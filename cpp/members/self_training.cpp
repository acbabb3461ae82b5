#include "members/self_training.hpp"

#include <algorithm>

#include "pool/softmax.hpp"

namespace safessl {
namespace {

constexpr int kRounds = 6;
constexpr float kShrinkage = 0.002;  // added to each axis's variance, where all add up to 1
constexpr float kSteepness = 3;      // of the soft labels
constexpr float kRecentering = 0.5;  // the share of a class's mean lead that a round takes back
constexpr float kLabelWeight = 3;    // of a labeled row, beside an unlabeled one's 1
constexpr float kStartShare = 0.1;   // stays in every round, so that it cannot drift off
constexpr Index kManyClasses = 32;
constexpr int kMorePasses = 2;

// Who is labeled softly: the lesson's sample, or every node.
enum class Pupils : std::uint8_t { sample, nodes };

MatrixF soft_labels(MatrixF soft, bool evens, const Indices& nodes, const Lesson& lesson,
                    Context& context) {
  const Index classes = lesson.folds.classes;
  // Without recentering one class swallows the rest; with all of it, classes are forced equal.
  const RowF lead = column_sums(soft) * (kRecentering / static_cast<float>(soft.rows()));
  soft = kSteepness * (soft.array().rowwise() - lead);
  softmax_groups(soft, classes);
  // Each pass goes halfway to classes of one size. Of many classes, some would wither otherwise.
  const int passes = (evens ? 1 : 0) + (classes >= kManyClasses ? kMorePasses : 0);
  for (int pass = 0; pass < passes; ++pass) {
    soft.array().rowwise() *= (column_sums(soft) + 1e-10F).rsqrt();
    auto groups = MatrixF::Map(soft.data(), soft.size() / classes, classes);
    groups.array().colwise() /= groups.rowwise().sum().array().eval();
  }
  lesson.for_each_label(context, [&](Index node, Index f, int label, double weight) {
    const auto place = std::ranges::lower_bound(nodes, node);
    if (place == nodes.end() || *place != node) return;  // it counts through the start
    soft.row(place - nodes.begin()).segment(f * classes, classes).setZero()[label] =
        kLabelWeight * static_cast<float>(weight);
  });
  return soft;
}

// `refit` gives the function that fits the pupils' soft labels.
FoldedExpansion self_train(const FoldedExpansion& start, bool evens, Pupils pupils,
                           const Lesson& lesson, Context& context,
                           const std::function<Expansion(const MatrixF&)>& refit) {
  const bool beyond_sample = pupils == Pupils::nodes && lesson.sample_batch.has_value();
  const Indices nodes = beyond_sample ? range(0, lesson.nodes().count()) : lesson.sampled;
  const auto scores_of = [&](const FoldedExpansion& fit) {
    return beyond_sample ? fit.function.scores(lesson.nodes(), context) : fit.scores;
  };
  const MatrixF first = scores_of(start);
  const auto learn = [&](MatrixF scores) -> FoldedExpansion {
    context.poll();
    return {refit(soft_labels(std::move(scores), evens, nodes, lesson, context)), lesson, context};
  };
  FoldedExpansion fit = learn(first);
  for (int round = 1; round < kRounds; ++round) {
    fit = learn((1 - kStartShare) * scores_of(fit) + kStartShare * first);
  }
  fit.mix_in(start, kStartShare);
  fit.rescale(lesson.folds);
  return fit;
}

}  // namespace

FoldedExpansion self_trained_discriminant(const FoldedExpansion& start, const Lesson& lesson,
                                          Context& context) {
  const Survey& survey = lesson.survey;
  const Index axes = survey.features.ranked.columns;
  const VectorF precision =
      (survey.variances.head(axes).cast<float>().array() + kShrinkage).inverse();
  const Rows columns = lesson.sample().features.ranked.transposed();
  return self_train(
      start, /*evens=*/false, Pupils::sample, lesson, context, [&](const MatrixF& soft) {
        const MatrixF means =
            times(columns, soft, context).array().rowwise() / (column_sums(soft) + 1e-20F);
        const MatrixF slopes = precision.asDiagonal() * means;
        Expansion function;
        function.linear.setZero(survey.variances.size(), soft.cols()).topRows(axes) = slopes;
        function.constant = -column_sums(slopes.cwiseProduct(means)) / 2;
        return function;
      });
}

FoldedExpansion self_trained_means(const FoldedExpansion& start, const Lesson& lesson,
                                   Context& context) {
  const VectorF& mean = lesson.survey.given_mean;
  const Rows columns = lesson.sample().features.given.transposed();
  return self_train(start, /*evens=*/true, Pupils::sample, lesson, context,
                    [&](const MatrixF& soft) {
                      Expansion function;
                      function.columns = times(columns, soft, context);
                      function.columns.noalias() -= mean * column_sums(soft).matrix();
                      function.columns.array().rowwise() *=
                          (column_sums(function.columns.cwiseAbs2()) + 1e-20F).rsqrt();
                      function.constant = -mean.transpose() * function.columns;
                      return function;
                    });
}

FoldedExpansion self_trained_graph(const FoldedExpansion& start, const Lesson& lesson,
                                   Context& context) {
  constexpr int kSteps = 2;  // and scoring a row by its neighbors makes one more
  const Graph& graph = lesson.survey.graph;
  return self_train(start, /*evens=*/false, Pupils::nodes, lesson, context,
                    [&](const MatrixF& soft) {
                      MatrixF spreading = graph.root_degree.asDiagonal() * soft;
                      for (int step = 0; step < kSteps; ++step)
                        spreading = times(graph.affinity, spreading, context);
                      Expansion function;
                      function.nodes = graph.root_degree.cwiseInverse().asDiagonal() * spreading;
                      function.constant.setZero(1, soft.cols());
                      return function;
                    });
}

}  // namespace safessl
