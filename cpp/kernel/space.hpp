// A kernel and the rows that it is evaluated on, and the models that are fitted there.
#pragma once

#include <optional>

#include "kernel/encoder.hpp"
#include "kernel/product.hpp"

namespace safessl {

enum class KernelName : std::uint8_t { rbf, linear, cosine, poly, precomputed };
constexpr auto names(KernelName /*tag*/) {
  return std::array{"rbf", "linear", "cosine", "poly", "precomputed"};
}

// `spread` is 1 / the summed column variances; `scale` is 1 / (columns x the variance of all
// entries), as in scikit-learn.
enum class GammaRule : std::uint8_t { spread, scale };
constexpr auto names(GammaRule /*tag*/) { return std::array{"spread", "scale"}; }

// Up to this many explicit features, the solver can afford their Hessian.
inline constexpr Index kNarrow = 512;

// The room that so many floats take, rounded up.
inline Index mebibytes(Index floats) {
  constexpr Index kFloatsAMebibyte = (Index{1} << 20U) / sizeof(float);
  return (floats + kFloatsAMebibyte - 1) / kFloatsAMebibyte;
}

struct KernelOptions {
  KernelName kernel = KernelName::rbf;
  std::optional<double> gamma;  // by `gamma_rule` if not given
  GammaRule gamma_rule = GammaRule::spread;
  int degree = 3;
  double coef0 = 0;
  std::optional<Index> n_components;  // rank of low-rank features, 0 for none; else by size
  double max_memory = 2048;           // MiB for the Gram matrix, the row cache or the features

  [[nodiscard]] Index max_floats() const {
    return static_cast<Index>(std::min(max_memory, 1e12) * (1U << 20U) / sizeof(float));
  }

  static constexpr bool kDefaults = true;
  void fields(auto&& field) {
    field("kernel", kernel);
    field("gamma", gamma);
    field("gamma_rule", gamma_rule);
    field("degree", degree);
    field("coef0", coef0);
    field("n_components", n_components);
    field("max_memory", max_memory);
  }
};

// Several real-valued functions of a row x, with z = encoder(x):
//   score_t = sum_i coef(t, i) kernel(basis_i, z) + intercept_t
// A linear model has no basis, and its `coef` multiplies z itself.
struct Model {
  Encoder encoder;
  Kernel kernel;
  bool linear = false;
  Rows basis;
  SharedArray<float> coef;  // outputs x basis rows, or outputs x columns
  Vector intercept;

  // Throws unless the arrays fit each other and rows of this width; for a model from outside.
  void check(Index columns) const;

  // rows x outputs
  [[nodiscard]] Matrix scores(const Input& input, Context& context) const;
  [[nodiscard]] Matrix scores(const Rows& encoded, Context& context) const;
  // The same of a `linear` model, for many blocks of rows. It must not outlive the model.
  [[nodiscard]] LinearMap linear_map(Index columns) const {
    return {coef.data(), intercept, columns};
  }

  void fields(auto&& field) {
    field("encoder", encoder);
    field("kernel", kernel);
    field("linear", linear);
    field("basis", basis);
    field("coef", coef);
    field("intercept", intercept);
  }
};

// gamma is folded into the encoder's scale. The linear and cosine kernels see shifted rows, which
// changes no method: each has a free bias or centers the kernel anyway.
struct Space {
  Encoder encoder;
  Kernel kernel;
  Rows rows;
  double gamma = 1;
  // For a precomputed kernel, whose rows hold kernel values: the column that stands for each row.
  Indices own_columns;

  static Space make(const Input& input, const KernelOptions& options, Context& context);

  [[nodiscard]] bool precomputed() const { return !own_columns.empty(); }
  [[nodiscard]] bool linear() const { return kernel.form == Form::dot && !precomputed(); }
  // Whether the kernel is linear on a few columns in large units. Its entries in float32 would then
  // lose the columns in small units, so the arithmetic must run on the rows themselves.
  [[nodiscard]] bool needs_features() const;
  [[nodiscard]] Space take(IndexSpan ids) const;

  // The functions sum_i coef(t, i) k(row_i, .) + intercept_t, keeping only the rows they use.
  [[nodiscard]] Model model(const Matrix& coef, Vector intercept) const;
};

// The rows that are not wild: not many times as long as a row of the `typical` squared length.
Indices tame_rows(const Rows& rows, float typical);

// sum_i coef(t, i) row_i, for each t
Matrix combine_rows(const Rows& rows, const Matrix& coef);

}  // namespace safessl
