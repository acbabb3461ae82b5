#include "kernel/space.hpp"

#include <algorithm>
#include <cmath>

namespace safessl {
namespace {

// Past this mean squared length, |a|^2 + |b|^2 - 2 a.b in float32 blurs an rbf kernel.
constexpr double kLongRows = 64;
// The remedy, subtracting rows, needs dense storage: up to this many columns, that is affordable.
constexpr Index kWidestDensified = 1024;
constexpr double kLargestKernelValue = 1e24;  // times a cost of up to 1e12, it still fits a float32

double choose_gamma(const KernelOptions& options, const ColumnStatistics& statistics) {
  if (options.gamma) return *options.gamma;
  double spread = statistics.variance.sum();
  if (options.gamma_rule == GammaRule::scale) {
    spread += (statistics.mean.array() - statistics.mean.mean()).square().sum();
  }
  return std::isnormal(spread) ? 1 / spread : 1;
}

// A few wild rows, such as those with 9999 for a missing value, can hold nearly all the variance,
// and the default gamma would then blur the others into one point. If so, this returns the
// statistics of the other rows.
std::optional<ColumnStatistics> without_wild_rows(const Input& input, const Space& space,
                                                  Context& context) {
  constexpr Index kRarity = 20;     // they are few if at most one row in so many
  constexpr double kDrowned = 0.1;  // the share of the variance left to the others
  const Rows& rows = space.rows;
  std::vector<float> norms(rows.norms.data(), rows.norms.data() + rows.count);
  const auto median = norms.begin() + rows.count / 2;
  std::ranges::nth_element(norms, median);
  const Indices tame = tame_rows(rows, *median);
  const Index wild = rows.count - std::ssize(tame);
  if (wild == 0 || kRarity * wild > rows.count) return {};
  ColumnStatistics statistics = column_statistics(input.take(tame), false, context);
  const double spread = statistics.variance.sum();
  if (!std::isnormal(spread) || spread * space.gamma > kDrowned) return {};
  return statistics;
}

void check_magnitude(const Space& space) {
  if (space.kernel.form == Form::rbf) return;
  double largest = VectorF::Map(space.rows.norms.data(), space.rows.count).maxCoeff();
  if (space.kernel.form == Form::poly) {
    largest = std::pow(largest + std::abs(space.kernel.coef0), space.kernel.degree);
  }
  require(largest < kLargestKernelValue,
          "X holds values too large for this kernel; rescale its columns (with StandardScaler, "
          "say) or use kernel='rbf'");
}

Space make_space(const Input& input, const KernelOptions& options, ColumnStatistics statistics,
                 Context& context) {
  const KernelName name = options.kernel;
  Space space;
  if (name == KernelName::rbf || name == KernelName::poly) {
    space.gamma = choose_gamma(options, statistics);
    space.kernel.form = name == KernelName::rbf ? Form::rbf : Form::poly;
    space.kernel.degree = options.degree;
    space.kernel.coef0 = static_cast<float>(options.coef0);
    space.kernel.subtract =
        name == KernelName::rbf && space.gamma * statistics.variance.sum() > kLongRows;
  }
  if (name == KernelName::precomputed) {
    require(input.count == input.columns, "a precomputed kernel must be square, but X is ",
            input.count, " x ", input.columns);
    space.own_columns = range(0, input.count);
  }
  if (space.precomputed() || (space.kernel.subtract && input.columns <= kWidestDensified)) {
    statistics.filled.setOnes();  // these need dense storage
  }
  space.encoder =
      Encoder::choose(statistics, Vector::Constant(input.columns, std::sqrt(space.gamma)),
                      name != KernelName::poly && !space.precomputed());
  space.encoder.unit_rows = name == KernelName::cosine;
  space.rows = space.encoder.encode(input, context);
  check_magnitude(space);
  return space;
}

}  // namespace

Space Space::make(const Input& input, const KernelOptions& options, Context& context) {
  const bool unit_rows = options.kernel == KernelName::cosine;
  Space space = make_space(input, options, column_statistics(input, unit_rows, context), context);
  if (options.kernel != KernelName::rbf || options.gamma || options.gamma_rule != GammaRule::spread)
    return space;
  // The wildest rows shift the mean so far that less wild ones show only once they are out.
  constexpr int kWildRounds = 3;
  for (int round = 0; round < kWildRounds; ++round) {
    std::optional<ColumnStatistics> tame = without_wild_rows(input, space, context);
    if (!tame) break;
    space = make_space(input, options, std::move(*tame), context);
  }
  return space;
}

bool Space::needs_features() const {
  constexpr float kLargeUnits = 1000;  // a mean squared length that costs three of seven digits
  return linear() && rows.columns <= kNarrow &&
         VectorF::Map(rows.norms.data(), rows.count).sum() >
             kLargeUnits * static_cast<float>(rows.count);
}

Space Space::take(IndexSpan ids) const {
  Space part{encoder, kernel, rows.take(ids), gamma, {}};
  if (precomputed()) {
    for (const Index i : ids) part.own_columns.push_back(own_columns[i]);
  }
  return part;
}

Model Space::model(const Matrix& coef, Vector intercept) const {
  Model result{encoder, kernel, kernel.form == Form::dot, {}, {}, std::move(intercept)};
  MatrixF kept;
  if (precomputed()) {
    kept.setZero(coef.rows(), rows.columns);
    kept(Eigen::placeholders::all, own_columns) = coef.cast<float>();
  } else if (linear()) {
    kept = combine_rows(rows, coef).cast<float>();
  } else {
    Indices used;
    for (Index i = 0; i < coef.cols(); ++i) {
      if (!coef.col(i).isZero(0)) used.push_back(i);
    }
    result.basis = rows.take(used);
    kept = coef(Eigen::placeholders::all, used).cast<float>();
  }
  result.coef = SharedArray<float>::adopt(std::move(kept));
  return result;
}

Indices tame_rows(const Rows& rows, float typical) {
  constexpr float kWild = 400;  // twenty times as long, which no ordinary tail reaches
  Indices tame = range(0, rows.count);
  std::erase_if(tame, [&](Index i) { return rows.norms[i] > kWild * typical; });
  return tame;
}

Matrix combine_rows(const Rows& rows, const Matrix& coef) {
  Matrix sums = Matrix::Zero(coef.rows(), rows.columns);
  for (Index i = 0; i < rows.count; ++i) {
    for (Index t = 0; t < coef.rows(); ++t) {
      if (coef(t, i) != 0) rows.add_to(i, coef(t, i), &sums(t, 0));
    }
  }
  return sums;
}

void Model::check(Index columns) const {
  basis.check();
  require(coef.size() == intercept.size() * (linear ? columns : basis.count) &&
              (linear || (basis.columns == columns && basis.sparse() == encoder.sparse)),
          "the model's arrays do not fit each other or X");
}

Matrix Model::scores(const Input& input, Context& context) const {
  check(input.columns);
  Matrix result(input.count, intercept.size());
  const LinearMap map = linear_map(input.columns);
  encoder.for_blocks(input, context, [&](Index first, const Rows& block) {
    result.middleRows(first, block.count) =
        linear ? map.scores(block, context) : scores(block, context);
  });
  require(result.allFinite(), "X holds values too large for this model's kernel");
  return result;
}

Matrix Model::scores(const Rows& encoded, Context& context) const {
  const Index outputs = intercept.size();
  if (linear) return linear_map(encoded.columns).scores(encoded, context);
  Matrix sums = intercept.replicate(1, encoded.count);
  add_expansion(kernel, basis, MatrixF::Map(coef.data(), outputs, basis.count), encoded, sums,
                context);
  return sums.transpose();
}

}  // namespace safessl
