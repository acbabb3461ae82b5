#include "methods/pairwise.hpp"

#include <algorithm>
#include <numeric>

namespace safessl {
namespace {

using simd::kAlign;

// Where each class's support rows begin, and then their number.
Indices class_starts(const Indices& n_support) {
  Indices starts(n_support.size() + 1);
  std::partial_sum(n_support.begin(), n_support.end(), starts.begin() + 1);
  return starts;
}

void check(const PairwiseModel& model, Index columns) {
  const Model& pairs = model.pairs;
  const Rows& basis = pairs.basis;
  const Index classes = std::ssize(model.n_support);
  require(classes > 2 && pairs.intercept.size() == count_pairs(classes),
          "the model does not have an intercept for each pair of classes");
  if (pairs.linear) {
    pairs.check(columns);
    return;
  }
  basis.check();
  const auto is_count = [&](Index count) { return count >= 0 && count <= basis.count; };
  require(std::ranges::all_of(model.n_support, is_count) &&
              class_starts(model.n_support).back() == basis.count &&
              pairs.coef.size() == (classes - 1) * basis.count && basis.columns == columns &&
              (basis.sparse() || !pairs.encoder.sparse),
          "the model's arrays do not fit each other or X");
}

// pairs x columns: each pair's support rows, weighed by `coef` and summed.
MatrixF sum_support(const Rows& support, const Indices& n_support, const auto& coef) {
  const Index classes = std::ssize(n_support);
  const Indices starts = class_starts(n_support);
  MatrixF weights(count_pairs(classes), support.columns);
  Vector sum(support.columns);
  const auto add = [&](Index own, Index other) {
    for (Index i = starts[own]; i < starts[own + 1]; ++i) {
      if (const double c = coef(coef_row(own, other), i); c != 0) support.add_to(i, c, sum.data());
    }
  };
  for (Index first = 0; first < classes; ++first) {
    for (Index second = first + 1; second < classes; ++second) {
      sum.setZero();
      add(first, second);
      add(second, first);
      weights.row(pair_number(first, second, classes)) = sum.cast<float>();
    }
  }
  return weights;
}

// Weights for each pair score faster than the support rows do unless the classes are many, but on
// wide sparse rows they can take thousands of times the room.
bool weights_pay(const Rows& support, Index classes) {
  constexpr Index kAlwaysAffordable = Index{1} << 24U;  // floats: 64 MiB
  const Index pairs = count_pairs(classes);
  const Index support_floats = support.count * (support.row_size() + classes);
  return pairs * support.row_size() <= support_floats &&
         pairs * support.columns <= std::max(support_floats, kAlwaysAffordable);
}

// A precomputed kernel value is the product of a row with one of these.
Rows column_pickers(const Space& space) {
  const Indices& own = space.own_columns;
  const Indices starts = range(0, std::ssize(own) + 1);
  return Rows::csr(space.rows.columns, {starts.begin(), starts.end()}, {own.begin(), own.end()},
                   std::vector<float>(own.size(), 1));
}

// What the pairs seen so far say of some rows. Each array is classes x rows, padded to whole Lanes.
class Tally {
 public:
  using Lanes = Eigen::Array<float, kAlign, 1>;

  Tally(Index classes, Index rows)
      : rows_(rows),
        wins_(MatrixF::Zero(classes, simd::padded(rows))),
        sums_(wins_),
        lowest_(MatrixF::Constant(classes, wins_.cols(), std::numeric_limits<float>::infinity())) {
    // A class starts with the votes of all pairs in which it is second, and loses some.
    for (Index c = 0; c < classes; ++c) wins_.row(c).setConstant(static_cast<float>(c));
  }

  // `scores(i)` gives the pair's scores of the rows from i on.
  void see(Index first, Index second, const auto& scores) {
    for (Index i = 0; i < rows_; i += kAlign) {
      const auto lanes = [i](MatrixF& of, Index c) { return Lanes::Map(&of(c, i)); };
      const Lanes score = scores(i);
      const Lanes won = score.cwiseTypedGreater(0.0F);
      lanes(wins_, first) += won;
      lanes(wins_, second) -= won;
      lanes(sums_, first) += score;
      lanes(sums_, second) -= score;
      lanes(lowest_, first) = lanes(lowest_, first).min(score);
      lanes(lowest_, second) = lanes(lowest_, second).min(-score);
    }
  }

  void write(Index first_row, PairwiseVotes& votes) const {
    const Eigen::ArrayXXd sums = sums_.leftCols(rows_).transpose().cast<double>();
    votes.scores.middleRows(first_row, rows_) =
        wins_.leftCols(rows_).transpose().cast<double>().array() + sums / (3 * (sums.abs() + 1));
    votes.margins.middleRows(first_row, rows_) = lowest_.leftCols(rows_).transpose().cast<double>();
  }

 private:
  Index rows_;
  MatrixF wins_;
  MatrixF sums_;
  MatrixF lowest_;
};

Tally tally_weights(const PairwiseModel& model, const Rows& rows, Context& context) {
  const Index classes = std::ssize(model.n_support);
  Tally tally(classes, rows.count);
  MatrixF scores = MatrixF::Zero(classes - 1, simd::padded(rows.count));
  for (Index first = 0; first + 1 < classes; ++first) {
    const Index begin = pair_number(first, first + 1, classes);
    const Index count = classes - first - 1;
    const LinearMap pairs(model.pairs.coef.data() + begin * rows.columns,
                          model.pairs.intercept.segment(begin, count), rows.columns);
    scores.topLeftCorner(count, rows.count) = pairs.scores(rows, context).transpose().cast<float>();
    for (Index t = 0; t < count; ++t) {
      tally.see(first, first + 1 + t, [&](Index i) { return Tally::Lanes::Map(&scores(t, i)); });
    }
  }
  return tally;
}

// A pair's score is the sum of two parts, one from each class's support rows. A part's terms have
// one sign, so the two are large and cancel: floats add up this many terms, and doubles the rest.
constexpr Index kFloatTerms = 32;

// Scores a panel of rows for all pairs, between two groups of classes at a time.
template <class Sum>
class SupportScorer {
 public:
  SupportScorer(const PairwiseModel& model, const Panel& panel, Index rows)
      : pairs_(model.pairs),
        classes_(std::ssize(model.n_support)),
        starts_(class_starts(model.n_support)),
        rows_(rows),
        kernel_(MatrixF::Zero(pairs_.basis.count, simd::padded(rows))),
        chunk_(MatrixF::Zero(kGroup, kernel_.cols())) {
    panel.times(pairs_.kernel, pairs_.basis, 0, pairs_.basis.count, kernel_.data(), kernel_.cols());
  }

  Tally tally(Context& context) {
    Tally tally(classes_, rows_);
    Parts of_firsts = Parts::Zero(kGroup * kGroup, kernel_.cols());
    Parts of_seconds = of_firsts;
    for (Index a = 0; a < classes_; a += kGroup) {
      context.poll();
      const Index a_end = std::min(a + kGroup, classes_);
      for (Index b = a; b < classes_; b += kGroup) {
        const Index b_end = std::min(b + kGroup, classes_);
        for (Index first = a; first < a_end; ++first) {
          const Index from = std::max(b, first + 1);
          sum_parts(first, from, b_end, of_firsts, (first - a) * kGroup + from - b);
        }
        for (Index second = b; second < b_end; ++second) {
          sum_parts(second, a, std::min(a_end, second), of_seconds, (second - b) * kGroup);
        }
        for (Index first = a; first < a_end; ++first) {
          for (Index second = std::max(b, first + 1); second < b_end; ++second) {
            const Sum* one = &of_firsts((first - a) * kGroup + second - b, 0);
            const Sum* other = &of_seconds((second - b) * kGroup + first - a, 0);
            const auto bias =
                static_cast<Sum>(pairs_.intercept[pair_number(first, second, classes_)]);
            tally.see(first, second, [&](Index i) -> Tally::Lanes {
              return (Lanes::Map(one + i) + Lanes::Map(other + i) + bias).template cast<float>();
            });
          }
        }
      }
    }
    return tally;
  }

 private:
  using Parts = RowMajor<Sum>;
  using Lanes = Eigen::Array<Sum, kAlign, 1>;
  static constexpr Index kGroup = 16;  // classes; two groups' parts then stay in the cache

  // Writes the parts of class `own` against the classes [begin, end) to `parts`, from `row` on.
  void sum_parts(Index own, Index begin, Index end, Parts& parts, Index row) {
    const Index others = end - begin;
    if (others <= 0) return;
    const Index support = pairs_.basis.count;
    const Index width = kernel_.cols();
    const auto multiply = [&](Index from, Index to, float* out) {
      const float* coef = pairs_.coef.data() + coef_row(own, begin) * support + from;
      simd::table().tile({}, {.count = others, .values = coef, .stride = support},
                         {.count = rows_,
                          .values = kernel_.data() + from * width,
                          .stride = width,
                          .depth = to - from},
                         out, width);
    };
    if constexpr (std::is_same_v<Sum, float>) {
      multiply(starts_[own], starts_[own + 1], &parts(row, 0));
    } else {
      parts.middleRows(row, others).setZero();
      for (Index from = starts_[own]; from < starts_[own + 1]; from += kFloatTerms) {
        multiply(from, std::min(from + kFloatTerms, starts_[own + 1]), chunk_.data());
        simd::table().add_scaled(chunk_.data(), 1, &parts(row, 0), others * width);
      }
    }
  }

  const Model& pairs_;
  Index classes_;
  Indices starts_;
  Index rows_;
  MatrixF kernel_;  // support rows x the panel's rows
  MatrixF chunk_;
};

// Writes the votes of `block` to the rows from `first` on.
void vote_block(const PairwiseModel& model, const Rows& block, Index first, PairwiseVotes& votes,
                Context& context) {
  if (model.pairs.linear) {
    tally_weights(model, block, context).write(first, votes);
    return;
  }
  const bool floats_suffice = std::ranges::max(model.n_support) <= kFloatTerms;
  for_panels(block, context, [&](Index begin, Index count, const Panel& panel) {
    const Tally tally = floats_suffice ? SupportScorer<float>(model, panel, count).tally(context)
                                       : SupportScorer<double>(model, panel, count).tally(context);
    tally.write(first + begin, votes);
  });
}

}  // namespace

PairwiseModel PairwiseModel::make(const Space& support, Indices n_support, const Matrix& coef,
                                  Vector intercept) {
  Model pairs{support.encoder, support.kernel, false, {}, {}, std::move(intercept)};
  pairs.linear = support.linear() &&
                 (support.needs_features() || weights_pay(support.rows, std::ssize(n_support)));
  if (!pairs.linear) pairs.basis = support.precomputed() ? column_pickers(support) : support.rows;
  pairs.coef = SharedArray<float>::adopt(pairs.linear ? sum_support(support.rows, n_support, coef)
                                                      : MatrixF(coef.cast<float>()));
  return {std::move(pairs), std::move(n_support)};
}

PairwiseVotes PairwiseModel::vote(const Input& input, Context& context) const {
  check(*this, input.columns);
  const Index classes = std::ssize(n_support);
  PairwiseVotes votes{Matrix(input.count, classes), Matrix(input.count, classes)};
  pairs.encoder.for_blocks(input, context, [&](Index first, const Rows& block) {
    vote_block(*this, block, first, votes, context);
  });
  require(votes.scores.allFinite(), "X holds values too large for this model's kernel");
  return votes;
}

PairwiseVotes PairwiseModel::vote(const Rows& encoded, Context& context) const {
  const Index classes = std::ssize(n_support);
  PairwiseVotes votes{Matrix(encoded.count, classes), Matrix(encoded.count, classes)};
  vote_block(*this, encoded, 0, votes, context);
  return votes;
}

MatrixF PairwiseModel::weights() const {
  check(*this, pairs.encoder.scale.size());
  const Index classes = std::ssize(n_support);
  if (pairs.linear)
    return MatrixF::Map(pairs.coef.data(), count_pairs(classes), pairs.encoder.scale.size());
  return sum_support(pairs.basis, n_support,
                     MatrixF::Map(pairs.coef.data(), classes - 1, pairs.basis.count));
}

}  // namespace safessl
