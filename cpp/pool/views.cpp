#include "pool/views.hpp"

#include <cmath>

#include "kernel/sampling.hpp"

namespace safessl {
namespace {

// leading_spectrum adds 8 spare directions, so these counts fill whole vector registers.
constexpr Index kAxes = 104;
constexpr Index kFewColumns = 120;
constexpr Index kGraphAxes = 63;
constexpr Index kRowsForAxes = 4000;  // of dense rows; more would move the axes very little
// A text's terms share a length of 1 and spread it over hundreds of directions, so beside a few
// ordinary columns they would have no say in who is whose neighbor. Here they count as 25 columns;
// the given view keeps the other balance.
constexpr double kTermFactor = 5;
constexpr double kLargestTerm = 0.75;         // a text of one word gives it the root of a half
constexpr double kLargestTermSquares = 0.05;  // a mean; that of a scaled number is about 1

double reciprocal_root(double variance) {
  return std::isnormal(variance) ? 1 / std::sqrt(variance) : 1;
}

// Among mostly zeros, as word counts and their weights are, a column means something as it stands,
// and is only kept from being large. Otherwise it is standardized. A column is centered only if its
// offset is large: subtracting a mean that one outlier has dragged away would round the other
// values together.
Encoder standard_encoder(ColumnStatistics statistics) {
  const bool mostly_zeros = statistics.filled.mean() < kMostlyZeros;
  const Eigen::ArrayXd filled = statistics.filled.array().max(1e-300);
  statistics.filled.setZero();
  Encoder encoder =
      Encoder::choose(statistics, statistics.variance.unaryExpr(&reciprocal_root), true);
  encoder.sparse = mostly_zeros;
  if (mostly_zeros) {
    const Vector offset = statistics.mean - Vector::Map(encoder.shift.data(), filled.size());
    const Eigen::ArrayXd squares = statistics.variance.array() + offset.array().square();
    const Eigen::ArrayXd cell = (squares / filled).sqrt();  // the usual size of a filled one
    const auto is_term = (cell < kLargestTerm && squares < kLargestTermSquares).eval();
    encoder.scale =
        SharedArray<double>::adopt(Vector(is_term.select(kTermFactor, cell.max(1).inverse())));
  }
  return encoder;
}

Rows unit_length(Rows rows) {
  VectorF values = VectorF::Map(rows.values.data(), rows.values.size());
  for (Index i = 0; i < rows.count; ++i) {
    values.segment(rows.indptr[i], rows.indptr[i + 1] - rows.indptr[i]).normalize();
  }
  rows.values = SharedArray<float>::adopt(std::move(values));
  rows.norms =
      SharedArray<float>::adopt(VectorF(VectorF::Map(rows.norms.data(), rows.count).cwiseSign()));
  return rows;
}

Rows even_out(const Views& views, const Rows& standard) {
  return standard.sparse() ? unit_length(standard) : views.ranks.apply(standard);
}

// Principal axes along which `rows` have a total variance of 1.
Model unit_axes(const Rows& rows, Index count, std::uint64_t seed, Context& context) {
  Space space;
  space.rows = rows;
  Model axes = principal_components(space, count, Random(seed), context);
  const double variance =
      axes.scores(rows, context).squaredNorm() / static_cast<double>(rows.count);
  const double scale = variance > 1e-10 ? 1 / std::sqrt(variance) : 0;  // else it is only rounding
  axes.coef = SharedArray<float>::adopt(
      VectorF(VectorF::Map(axes.coef.data(), axes.coef.size()) * static_cast<float>(scale)));
  axes.intercept *= scale;
  return axes;
}

// In many dimensions angles make better neighbors than distances, for a row near the center is near
// everything. In few, the distance from the center matters. Lifting rows off their plane before
// scaling them to length 1 gives both.
float choose_lift(const Rows& ranked) {
  const RowF variances = column_sums(ranked.matrix().cwiseAbs2()) / ranked.count;
  return std::max(0.5F, 4 * variances.square().sum());  // the sum is 1 / the effective dimension
}

Rows graph_points(const Rows& ranked, Index width, float lift) {
  MatrixF points(ranked.count, width + 1);
  points << ranked.matrix().leftCols(width), VectorF::Constant(ranked.count, lift);
  points.rowwise().normalize();
  return Rows::dense(std::move(points));
}

Features coordinates(const Views& views, const Input& input, Context& context) {
  const Index ranked = views.ranked_axes.intercept.size();
  const Index standard = views.standard_axes.intercept.size();
  Features features;
  features.given = views.given.encode(input, context);
  MatrixF linear(input.count, ranked + standard + 1);
  const LinearMap ranked_axes = views.ranked_axes.linear_map(input.columns);
  const LinearMap standard_axes = views.standard_axes.linear_map(input.columns);
  views.standard.for_blocks(input, context, [&](Index first, const Rows& block) {
    auto out = linear.middleRows(first, block.count);
    out.leftCols(ranked) = ranked_axes.scores(even_out(views, block), context).cast<float>();
    if (standard == 0) return;
    out.middleCols(ranked, standard) = standard_axes.scores(block, context).cast<float>();
  });
  const auto lengths = Eigen::ArrayXf::Map(features.given.norms.data(), input.count);
  linear.rightCols(1) = lengths.unaryExpr([&](float x) { return std::log(x + views.shortest); });
  features.ranked = Rows::dense(linear.leftCols(ranked));
  features.linear = Rows::dense(std::move(linear));
  return features;
}

}  // namespace

RowF column_sums(const MatrixF& matrix) {
  return VectorF::Ones(matrix.rows()).transpose() * matrix;
}

std::pair<Views, Features> Views::make(const Input& input, std::uint64_t seed, Context& context) {
  const ColumnStatistics statistics = column_statistics(input, false, context);
  Views views;
  views.given = Encoder::choose(
      statistics, Vector::Constant(input.columns, reciprocal_root(statistics.variance.sum())),
      true);
  views.standard = standard_encoder(statistics);
  {
    const Indices ids =
        some_rows(input.count, views.standard.sparse ? input.count : kRowsForAxes, Random(seed));
    const Rows sample = views.standard.encode(input, ids, context);
    if (!sample.sparse()) views.ranks = ColumnRanks::make(sample, context);
    views.ranked_axes = unit_axes(even_out(views, sample), kAxes, seed, context);
    if (input.columns <= kFewColumns)
      views.standard_axes = unit_axes(sample, kFewColumns, seed, context);
  }
  Features features = coordinates(views, input, context);
  views.lift = choose_lift(features.ranked);
  views.nodes =
      graph_points(features.ranked, std::min(features.ranked.columns, kGraphAxes), views.lift);
  return {std::move(views), std::move(features)};
}

Features Views::features(const Input& input, Context& context) const {
  ranked_axes.check(input.columns);
  if (standard_axes.intercept.size() > 0) standard_axes.check(input.columns);
  return coordinates(*this, input, context);
}

Neighbors Views::nearest_nodes(const Features& features, Context& context) const {
  nodes.check();
  require(!nodes.sparse() && nodes.columns >= 1 && nodes.columns <= features.ranked.columns + 1,
          kMisfit);
  return nearest(nodes, graph_points(features.ranked, nodes.columns - 1, lift), n_neighbors,
                 context);
}

Rows Views::averaging(const Neighbors& neighbors) const {
  require(reaches.size() == 0 || reaches.size() == nodes.count, kMisfit);
  return neighbor_averaging(neighbors, nodes.count, sharpness, reaches);
}

}  // namespace safessl
