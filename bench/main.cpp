// Times the core without Python:  safessl_bench [rows [columns [threads]]]
//
// The data is two Gaussian classes with 1% of the rows labeled. Times are wall seconds, the least
// of a few runs, and include building the kernel unless a line says otherwise.
#include <chrono>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <numbers>
#include <string>

#include "choose/atlas.hpp"
#include "choose/cover.hpp"
#include "members/members.hpp"
#include "methods/graph.hpp"
#include "methods/s3vm.hpp"
#include "methods/separators.hpp"
#include "methods/svm.hpp"
#include "methods/svmperf.hpp"
#include "methods/triclass.hpp"
#include "methods/tsvm.hpp"
#include "methods/wellsvm.hpp"
#include "pool/trust.hpp"
#include "safe/combine.hpp"

namespace safessl {
namespace {

double seconds(const std::function<void()>& call) {
  using Clock = std::chrono::steady_clock;
  double least = kInfinity;
  double spent = 0;
  for (int run = 0; run < 5 && spent < 1; ++run) {
    const Clock::time_point start = Clock::now();
    call();
    const double took = std::chrono::duration<double>(Clock::now() - start).count();
    least = std::min(least, took);
    spent += took;
  }
  return least;
}

void print(const std::string& name, double value, const char* unit = "s") {
  std::cout << std::left << std::setw(44) << name << std::setprecision(3) << value << ' ' << unit
            << '\n'
            << std::flush;
}

void time(const std::string& name, const std::function<void()>& call) {
  print(name, seconds(call));
}

struct Data {
  Input input;
  Targets all;
  Targets few;

  Data(Index rows, Index columns) {
    constexpr double kCost = 10;
    Random random(0);
    const Index labeled = std::max<Index>(rows / 100, 10);
    const Labels truth = Labels::NullaryExpr(rows, [](Index i) { return static_cast<int>(i % 2); });
    MatrixF values(rows, columns);
    for (Index i = 0; i < values.size(); ++i) {
      const double noise = std::sqrt(-2 * std::log(1 - random.uniform())) *
                           std::cos(2 * std::numbers::pi * random.uniform());
      values(i) = static_cast<float>(noise + 4 * truth[i / columns] / std::sqrt(columns));
    }
    input = {rows, columns, SharedArray<float>::adopt(std::move(values)), {}, {}, {}};
    few = all = {truth, Vector::Constant(rows, kCost), Vector::Constant(2, 0.5)};
    few.labels.tail(rows - labeled).setConstant(kUnlabeled);
    few.costs.tail(rows - labeled) *= static_cast<double>(labeled) / static_cast<double>(rows);
  }
};

void time_kernel(const Data& data, Context& context) {
  constexpr Index kPeakSteps = 20'000'000;
  const Space space = Space::make(data.input, {}, context);
  const Rows rows = space.rows.take(range(0, std::min<Index>(space.rows.count, 4000)));
  MatrixF out = MatrixF::Zero(rows.count, rows.count);
  const double took = seconds([&] { gram(space.kernel, rows, out.data(), rows.count, context); });
  double peak_work = 0;
  const double peak_time = seconds([&] { peak_work = simd::table().spin(kPeakSteps); });
  const double peak = context.threads() * peak_work / peak_time / 1e9;
  // Half the entries, at two operations a column.
  const double rate = static_cast<double>(out.size() * rows.columns) / took / 1e9;
  print("rbf Gram matrix of " + std::to_string(rows.count) + " rows", took);
  print("  its product", rate, "GFLOP/s");
  print("  the processor's peak", peak, "GFLOP/s");
  print("  share of the peak", 100 * rate / peak, "%");
  time("10 nearest neighbors of those rows", [&] { nearest(rows, rows, 10, context); });
}

void time_solver(const Data& data, Context& context) {
  for (const KernelName name : {KernelName::rbf, KernelName::linear}) {
    KernelOptions kernel;
    kernel.kernel = name;
    const std::string label =
        std::string("SVM on all rows, ") + names(name)[static_cast<int>(name)];
    decltype(FittedSvm::model) model;
    time(label, [&] {
      model =
          fit_svm(Space::make(data.input, kernel, context), data.all, kernel, {}, context).model;
    });
    time("  its scores", [&] {
      if (const Model* two = std::get_if<Model>(&model)) {
        std::ignore = two->scores(data.input, context);
      } else {
        std::ignore = std::get<PairwiseModel>(model).vote(data.input, context);
      }
    });
  }
}

void time_choosing(const Data& data, const Survey& survey, Context& context) {
  const Atlas atlas(survey, 2);
  Places places;
  time("  suggest's places of all rows", [&] { places = atlas.place(data.input, context); });
  const Index n = std::min<Index>(data.input.count, 2000);
  const VectorF doubts = places.typicality.head(n);
  time("  its 20 of " + std::to_string(n) + " candidates", [&] {
    cover(places.points.topRows(n), doubts, doubts, places.points.topRows(0), 20, context);
  });
}

void time_pool(const Data& data, Context& context) {
  const Index labeled = (data.few.labels.array() != kUnlabeled).count();
  const Labels fold = Labels::NullaryExpr(labeled, [](Index i) { return static_cast<int>(i % 5); });
  const Folds folds(data.few.labels, fold, Vector::Ones(labeled));
  Input first = data.input;  // the labeled rows come first
  first.count = labeled;
  first.floats = SharedArray<float>::adopt(
      VectorF(VectorF::Map(first.floats.data(), labeled * first.columns)));
  std::optional<Survey> survey;
  time("SafeClassifier's survey", [&] { survey.emplace(data.input, true, 0, context); });
  const Rows& nodes = survey.value().views.nodes;
  time("  its search among the nodes", [&] { nearest(nodes, nodes, 16, context); });
  time("  its views of new rows",
       [&] { std::ignore = survey.value().views.features(data.input, context); });
  time_choosing(data, survey.value(), context);
  for (const RowKind kind : {RowKind::table, RowKind::signal}) {
    BuiltIns fitted;
    time(std::string("  its members for a ") + names(kind)[static_cast<int>(kind)],
         [&] { fitted = fit_built_ins(survey.value(), first, folds, kind, 0, context); });
    std::vector<Function> functions;
    functions.reserve(fitted.members.size());
    for (const Learned& each : fitted.members) functions.push_back(each.function);
    time("  their scores of new rows", [&] {
      built_in_scores(survey.value().views, fitted.anchors, functions, data.input, context);
    });
    std::vector<MemberScores> scores;
    scores.reserve(fitted.members.size());
    for (const Learned& each : fitted.members) scores.push_back(MemberScores::adopt(each.scores));
    GoalOptions goal;
    goal.class_weights.setOnes(2);
    goal.estimate_prior = true;
    time("  their trust",
         [&] { weigh(scores, Vector::Ones(std::ssize(scores)), folds, goal, {}, context); });
  }
}

void time_methods(const Data& data, Context& context) {
  const Targets& few = data.few;
  const auto method = [&](const std::string& name, const auto& fit, const auto&... settings) {
    time(name, [&] {
      const std::unique_ptr<Backing> backing =
          scalable_backing(Space::make(data.input, {}, context), few.labels, {}, 0, context);
      fit(*backing, few, settings..., MethodOptions{}, context);
    });
  };
  const MeasureOptions f1{.measure = Measure::fbeta};
  method("S3VM (CCCP)", fit_s3vm, S3vmOptions{});
  method("TSVM", fit_tsvm);
  method("WellSVM", fit_wellsvm);
  method("UniversumSVM", fit_triclass, TriClassOptions{.universum = true});
  method("TriClassSVM", fit_triclass, TriClassOptions{});
  method("SVMPerf, F1", fit_svmperf, f1);
  method("SelfSVMPerf, F1", fit_self_svmperf, f1, Index{25});
  method("S4VM's pool, sampling", fit_separators, SeparatorOptions{});
  SeparatorOptions annealing;
  annealing.search = PoolSearch::annealing;
  annealing.n_candidates = 3;
  method("S4VM's pool, annealing", fit_separators, annealing);
  SeparatorOptions narrow;
  narrow.n_candidates = 5;
  narrow.n_starts = 20;
  narrow.noise = 0.15;
  narrow.slack = 1.0 / 3;
  method("UMVP's pool", fit_separators, narrow);
  time("GraphClassifier", [&] { fit_graph(data.input, few, {}, context); });
  time_pool(data, context);
}

void time_safe_step(const Labels& truth, Context& context) {
  constexpr Index kCandidates = 5;
  Random random(1);
  const Vector scores = truth.unaryExpr([&](int c) { return c + 2 * random.uniform() - 1.5; });
  MatrixI votes(kCandidates + 1, truth.size());
  for (Index i = 0; i < truth.size(); ++i) {
    for (Index v = 0; v < kCandidates; ++v)
      votes(v, i) = random.uniform() < 0.1 ? 1 - truth[i] : truth[i];
    votes(kCandidates, i) = scores[i] > 0 ? 1 : 0;
  }
  for (const Measure measure :
       {Measure::accuracy, Measure::fbeta, Measure::precision_at_k, Measure::roc_auc}) {
    const CombineOptions options{
        .measure = measure, .caps = Vector::Ones(kCandidates), .k = truth.sum()};
    time(std::string("safe step (LP loop), ") + names(measure)[static_cast<int>(measure)], [&] {
      if (is_ranking(measure)) {
        combine_ranks(votes.topRows(kCandidates), scores, scores, options, context);
      } else {
        combine_labels(votes, Matrix(scores), options, context);
      }
    });
  }
}

}  // namespace
}  // namespace safessl

int main(int argc, char** argv) try {
  std::array sizes{4000, 256, 1};
  safessl::require(argc <= 4, "too many arguments");
  for (int k = 1; k < argc; ++k) sizes.at(k - 1) = std::stoi(argv[k]);
  const auto [rows, columns, threads] = sizes;
  safessl::require(rows >= 20 && columns >= 1 && threads >= 1,
                   "it takes at least 20 rows, 1 column and 1 thread");
  std::cout << rows << " x " << columns << ", threads " << threads << ", CPU level "
            << safessl::simd::table().level << '\n';

  safessl::Context context(threads);
  const safessl::Data data(rows, columns);
  safessl::time_kernel(data, context);
  safessl::time_solver(data, context);
  safessl::time_methods(data, context);
  safessl::time_safe_step(data.all.labels, context);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "usage: safessl_bench [rows [columns [threads]]]\n" << error.what() << '\n';
  return 1;
}
