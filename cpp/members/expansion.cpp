#include "members/expansion.hpp"

namespace safessl {
namespace {

constexpr std::array kTerms{&Expansion::given,  &Expansion::ranked, &Expansion::columns,
                            &Expansion::linear, &Expansion::nodes,  &Expansion::constant};

}  // namespace

RowF unit_scales(const MatrixF& scores, const Folds& folds) {
  constexpr float kLeastSquare = 1e-8F;  // scores this small are rounding, and stay small
  RowF scale = RowF::Zero(scores.cols());
  for (const auto& row : scores.rowwise()) scale += row.array().square();
  scale /= static_cast<float>(scores.rows());
  for (Index f = 0; f < folds.count; ++f) {
    auto fold = scale.segment(f * folds.classes, folds.classes);
    fold.setConstant(1 / std::sqrt(std::max(fold.mean(), kLeastSquare)));
  }
  return scale;
}

MatrixF Expansion::scores(const Batch& batch, Context& context) const {
  require(constant.rows() == 1, kMisfit);
  for (const auto term : kTerms) {
    require((this->*term).size() == 0 || (this->*term).cols() == constant.cols(), kMisfit);
  }
  MatrixF sums;
  const auto add = [&](MatrixF term) {
    if (sums.size() == 0) {
      sums = std::move(term);
    } else {
      sums += term;
    }
  };
  const auto product_with = [&](const Rows& rows, const MatrixF& weights) {
    require(weights.rows() == rows.columns, kMisfit);
    return times(rows, weights, context);
  };
  if (columns.size() > 0) add(product_with(batch.features.given, columns));
  if (linear.size() > 0) add(product_with(batch.features.linear, linear));
  if (nodes.size() > 0) add(product_with(batch.averaging(context), nodes));
  if (given.size() > 0) add(batch.given.times(given, context));
  if (ranked.size() > 0) add(batch.ranked.times(ranked, context));
  if (sums.size() == 0) sums.setZero(batch.count(), constant.cols());
  sums.rowwise() += constant.row(0);
  return sums;
}

FoldedExpansion::FoldedExpansion(Expansion raw, const Lesson& lesson, Context& context)
    : function(std::move(raw)) {
  for (const auto term : kTerms) {
    MatrixF& own = function.*term;
    for (Index at = 0; at < own.size(); at += lesson.folds.classes) {
      Eigen::Map<Eigen::ArrayXf> group(own.data() + at, lesson.folds.classes);
      group -= group.mean();
    }
  }
  scores = function.scores(lesson.sample(), context);
  rescale(lesson.folds);
}

void FoldedExpansion::mix_in(const FoldedExpansion& other, float share) {
  for (const auto term : kTerms) {
    MatrixF& own = function.*term;
    const MatrixF& theirs = other.function.*term;
    own *= 1 - share;
    if (own.size() == 0) own.setZero(theirs.rows(), theirs.cols());
    if (theirs.size() > 0) own += share * theirs;
  }
  scores = (1 - share) * scores + share * other.scores;
}

void FoldedExpansion::rescale(const Folds& folds) {
  const RowF scale = unit_scales(scores, folds);
  for (const auto term : kTerms) {
    if ((function.*term).size() > 0) (function.*term).array().rowwise() *= scale;
  }
  scores.array().rowwise() *= scale;
}

Fit<Expansion> FoldedExpansion::unfold(const Lesson& lesson, Context& context) const {
  const Index classes = lesson.folds.classes;
  Expansion last;
  for (const auto term : kTerms) {
    if ((function.*term).size() > 0) last.*term = (function.*term).rightCols(classes);
  }
  MatrixF nodes = lesson.sample_batch ? last.scores(lesson.nodes(), context)
                                      : MatrixF(scores.rightCols(classes));
  return {std::move(last), std::move(nodes),
          lesson.folds.unseen(function.scores(lesson.labeled(), context))};
}

}  // namespace safessl
