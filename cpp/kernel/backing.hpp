// How a kernel matrix is held. Methods and the solver see only these interfaces.
#pragma once

#include <memory>

#include "common/random.hpp"
#include "kernel/space.hpp"

namespace safessl {

// The mean m of some rows in feature space, and a constant:
//   k'(a, b) = <phi(a) - m, phi(b) - m> + constant = k(a, b) - inner_a - inner_b + corner
struct Center {
  Vector weights;  // m = sum_i weights_i phi(row i)
  Vector inner;    // <phi(row i), m>
  double corner = 0;
};

// Up to this many rows, computing all of K is cheaper than choosing which rows to compute.
inline constexpr Index kWholeGram = 512;

// A positive semi-definite matrix K. Safe to use from several threads.
class Operator {
 public:
  Operator() = default;
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  virtual ~Operator() = default;

  [[nodiscard]] virtual Index size() const = 0;

  // Writes K(ids, ids) into rows `stride` apart.
  virtual void block(IndexSpan ids, float* out, Index stride, Context& context) const = 0;

  // out (outputs x size) += weights (outputs x ids) * K(ids, all)
  virtual void add_rows(IndexSpan ids, const Matrix& weights, Eigen::Ref<Matrix> out,
                        Context& context) const = 0;

  // Whether K's entries are read from memory, so that small working sets pay.
  [[nodiscard]] virtual bool stored() const { return false; }

  // If set, K is the linear kernel of these rows, centered by `center()` if that is set.
  [[nodiscard]] virtual const Rows* features() const { return nullptr; }
  [[nodiscard]] virtual const Center* center() const { return nullptr; }

  // K coef
  [[nodiscard]] Vector times(const Vector& coef, Context& context) const;
};

enum class BackingKind : std::uint8_t { gram, cached_rows, features, low_rank };
constexpr auto names(BackingKind /*tag*/) {
  return std::array{"gram", "cached_rows", "features", "low_rank"};
}

// The kernel matrix of a Space.
class Backing : public Operator {
 public:
  explicit Backing(Space space) : space_(std::move(space)) {}

  [[nodiscard]] Index size() const override { return space_.rows.count; }
  [[nodiscard]] const Space& space() const { return space_; }
  [[nodiscard]] virtual BackingKind kind() const = 0;

  // The functions sum_i coef(t, i) K(row i, .) + intercept_t, for new rows.
  [[nodiscard]] virtual Model model(const Matrix& coef, Vector intercept) const {
    return space_.model(coef, std::move(intercept));
  }

 private:
  Space space_;
};

// For supervised fits, which touch few rows of K: always exact.
std::unique_ptr<Backing> exact_backing(Space space, const KernelOptions& options, Context& context);

// For semi-supervised fits, which touch every row again and again: exact while that pays, and
// low-rank features beyond, with labeled rows first among the landmarks.
std::unique_ptr<Backing> scalable_backing(Space space, const Labels& labels,
                                          const KernelOptions& options, std::uint64_t seed,
                                          Context& context);

// The backings themselves.
std::unique_ptr<Backing> gram_backing(Space space, Context& context);
std::unique_ptr<Backing> cached_backing(Space space, Index max_floats);
std::unique_ptr<Backing> feature_backing(Space space);
std::unique_ptr<Backing> low_rank_backing(const Space& space, Rows landmarks, Context& context);

// `base`, centered on the mean of the rows `ids`, plus `constant`. It must outlive this.
class Centered final : public Operator {
 public:
  Centered(const Operator& base, IndexSpan ids, double constant, Context& context);

  [[nodiscard]] Index size() const override { return base_.size(); }
  void block(IndexSpan ids, float* out, Index stride, Context& context) const override;
  void add_rows(IndexSpan ids, const Matrix& weights, Eigen::Ref<Matrix> out,
                Context& context) const override;
  [[nodiscard]] bool stored() const override { return base_.stored(); }
  [[nodiscard]] const Rows* features() const override { return base_.features(); }
  [[nodiscard]] const Center* center() const override { return &center_; }

 private:
  const Operator& base_;
  Center center_;
};

}  // namespace safessl
