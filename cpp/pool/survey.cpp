#include "pool/survey.hpp"

#include <algorithm>
#include <cmath>

namespace safessl {
namespace {

constexpr Index kEigenvectors = 120;  // with leading_spectrum's 8 spare ones, whole registers
// What a link counts that only one of its rows makes. Such links are most of those between classes,
// but without any, the graph falls apart; the tight one does so sooner.
constexpr float kOneSided = 0.1F;
constexpr float kOneSidedTight = 0.2F;
constexpr Index kClosest = 6;  // neighbors in the tight graph, with the node itself

// One step of Chebyshev's recurrence as a sparse matrix. Times the newer of two blocks of rows, it
// gives factor (affinity - middle) newer - older, for it reaches into the older block, which starts
// `older` rows away. The nodes of both are in `order`.
Rows recurrence(const Rows& affinity, const Indices& order, float middle, float factor,
                Index older) {
  std::vector<std::int32_t> place(affinity.count);
  for (std::int32_t i = 0; i < affinity.count; ++i) place[order[i]] = i;
  std::vector<std::int64_t> indptr{0};
  std::vector<std::int32_t> indices(affinity.values.size() + 2 * affinity.count);
  std::vector<float> values(indices.size());
  Index size = 0;
  const auto put = [&](Index column, float value) {
    indices[size] = static_cast<std::int32_t>(column);
    values[size++] = value;
  };
  for (const Index node : order) {
    for (Index k = affinity.indptr[node]; k < affinity.indptr[node + 1]; ++k) {
      put(place[affinity.indices[k]], factor * affinity.values[k]);
    }
    put(place[node], -factor * middle);
    put(place[node] + older, -1);
    indptr.push_back(size);
  }
  return Rows::csr(2 * affinity.count, std::move(indptr), std::move(indices), std::move(values));
}

// The Chebyshev polynomial of the affinity that is at most 1 in size up to `edge` and about 1,000
// at 1, which is as steep as float32 allows; times `columns`. It works on the nodes in an `order`
// in which neighbors lie close, so that they are in the cache.
MatrixF chebyshev(const Graph& graph, const Indices& order, float edge, MatrixF columns,
                  Context& context) {
  constexpr long kHighestDegree = 60;
  constexpr Index kBand = simd::kPanel;  // columns that share each pass over the edges
  constexpr Index kTask = 8192;          // nodes
  const float middle = (edge - 1) / 2;
  const float reach = (edge + 1) / 2;
  const long degree = std::lround(std::acosh(1000) / std::acosh((1 - middle) / reach));
  const Index n = columns.rows();
  // Each step overwrites the older block, so the two take turns.
  const std::array steps{recurrence(graph.affinity, order, middle, 2 / reach, n),
                         recurrence(graph.affinity, order, middle, 2 / reach, -n)};
  context.for_blocks(columns.cols(), kBand, [&](Index first, Index last) {
    const std::shared_ptr<float> both = allocate_floats(2 * n * kBand);
    std::fill_n(both.get(), 2 * n * kBand, 0.0F);
    float* newer = both.get();
    float* older = newer + n * kBand;
    for (Index i = 0; i < n; ++i)
      std::copy_n(&columns(order[i], first), last - first, newer + i * kBand);
    for (long k = 0; k < std::clamp(degree, 1L, kHighestDegree); ++k) {
      context.for_blocks(n, kTask, [&](Index begin, Index end) {
        simd::table().tile({}, steps[k % 2].view(begin, end),
                           {.count = kBand, .values = newer, .stride = kBand},
                           older + begin * kBand, kBand);
      });
      if (k == 0) VectorF::Map(older, n * kBand) /= 2;  // the first step lacks the factor 2
      std::swap(newer, older);
    }
    for (Index i = 0; i < n; ++i)
      std::copy_n(newer + i * kBand, last - first, &columns(order[i], first));
  });
  return columns;
}

// The wanted eigenvalues crowd toward 1 as the graph grows, and after the first round the roughest
// of `columns` tells where they begin.
float lowest_wanted(const Graph& graph, const MatrixF& columns, Context& context) {
  const MatrixF smoothed = times(graph.affinity, columns, context);
  RowF kept = RowF::Zero(columns.cols());
  RowF squares = kept;
  for (Index i = 0; i < columns.rows(); ++i) {
    kept += columns.row(i).array() * smoothed.row(i).array();
    squares += columns.row(i).array().square();
  }
  const float guess = 1 - 2 * std::sqrt(kEigenvectors / static_cast<float>(columns.rows()));
  return std::clamp(std::max(guess, (kept / squares.max(1e-30F)).minCoeff()), 0.3F, 0.999F);
}

Spectrum smoothest(const Graph& graph, const Rows& nodes, std::uint64_t seed, Context& context) {
  const Indices order = spatial_order(nodes, simd::kPanel);
  constexpr int kRounds = 3;
  // Adding the identity makes the affinity positive semi-definite, and keeps its eigenvectors.
  Spectrum spectrum = leading_spectrum(
      [&](const MatrixF& columns) -> MatrixF {
        return times(graph.affinity, columns, context) + columns;
      },
      graph.affinity.count, kEigenvectors, kRounds, Random(seed), context,
      [&](const MatrixF& columns) {
        return chebyshev(graph, order, lowest_wanted(graph, columns, context), columns, context);
      });
  spectrum.values = (2 - spectrum.values.array()).max(0);
  return spectrum;
}

// The same neighbors, measured and ordered in the given view, which has the detail that axes drop.
Neighbors measured(const Neighbors& wide, const Rows& given, Context& context) {
  Neighbors found = wide;
  context.for_blocks(given.count, 1024, [&](Index begin, Index end) {
    Vector own = Vector::Zero(given.columns);
    std::vector<std::pair<float, int>> order(wide.ids.cols());
    for (Index i = begin; i < end; ++i) {
      for (const int j : wide.ids.row(i)) given.prefetch(j);
      given.add_to(i, 1, own.data());
      for (Index k = 0; k < wide.ids.cols(); ++k) {
        const int j = wide.ids(i, k);
        const double apart = double{given.norms[i]} + given.norms[j] - 2 * given.dot(j, own.data());
        order[k] = {static_cast<float>(std::max(apart, 0.0)), j};
      }
      given.add_to(i, -1, own.data());
      std::ranges::sort(order);
      for (Index k = 0; k < wide.ids.cols(); ++k)
        std::tie(found.distances(i, k), found.ids(i, k)) = order[k];
    }
  });
  return found;
}

}  // namespace

Survey::Survey(const Input& input, bool with_graph, std::uint64_t seed, Context& context) {
  std::tie(views, features) = Views::make(input, seed, context);
  Vector sums = Vector::Zero(input.columns);
  for (Index i = 0; i < input.count; ++i) features.given.add_to(i, 1, sums.data());
  given_mean = (sums / static_cast<double>(input.count)).cast<float>();
  const auto linear = features.linear.matrix();
  const auto n = static_cast<float>(linear.rows());
  const Eigen::RowVectorXf mean = column_sums(linear) / n;
  variances = (column_sums((linear.rowwise() - mean).cwiseAbs2()) / n).cast<double>();
  if (!with_graph) {
    views.nodes = views.nodes.take({});
    return;
  }
  neighbors = nearest(views.nodes, views.nodes, views.n_neighbors, context);
  views.reaches = neighbors.distances.rightCols(1);
  averaging = views.averaging(neighbors);
  graph = Graph::make(neighbors, kOneSided);
  const Spectrum laplacian = smoothest(graph, views.nodes, seed, context);
  roughness = laplacian.values;
  Matrix vectors = graph.root_degree.cast<double>().cwiseInverse().asDiagonal() * laplacian.vectors;
  vectors.rowwise() -= vectors.colwise().mean().eval();
  eigenvectors = vectors.cast<float>();
  const Neighbors exact = measured(neighbors, features.given, context);
  spread = exact.distances.rowwise().sum() / std::max<Index>(exact.ids.cols() - 1, 1);
  const Index closest = std::min(kClosest, exact.ids.cols());
  tight =
      Graph::make({exact.ids.leftCols(closest), exact.distances.leftCols(closest)}, kOneSidedTight);
}

Rows Survey::diffusion_coordinates(Index classes) const {
  // On a long, thin cluster a fixed decay would forget a label after a small part of the way. So it
  // is a share of the eigenvalue at which the graph has about two parts for each class.
  constexpr double kShare = 0.25;
  constexpr double kLeastDecay = 1e-5;
  constexpr double kMostDecay = 0.01;
  const double decay = std::clamp(kShare * roughness[std::min(2 * classes, roughness.size() - 1)],
                                  kLeastDecay, kMostDecay);
  const Eigen::RowVectorXf weights = (roughness.array() + decay).inverse().cast<float>();
  MatrixF points = eigenvectors.array().rowwise() * weights.array();
  for (auto point : points.rowwise()) point.normalize();
  return Rows::dense(std::move(points));
}

}  // namespace safessl
