#include "pool/batch.hpp"

namespace safessl {

AnchorKernel::AnchorKernel(Rows rows, Rows anchors)
    : rows_(std::move(rows)), anchors_(std::move(anchors)) {
  anchors_.check();
  require(anchors_.columns == rows_.columns && anchors_.sparse() == rows_.sparse(), kMisfit);
}

MatrixF AnchorKernel::times(const MatrixF& coef, Context& context) const {
  require(coef.rows() == anchors_.count, kMisfit);
  if (anchors_.count <= kMostStored) {
    const auto make = [&] { return Rows::dense(cross(kRbf, rows_, anchors_, context)); };
    return safessl::times(stored_.get(make), coef, context);
  }
  if (coef.cols() >= simd::kPanel) {  // the product then dwarfs writing the kernel out
    constexpr Index kBlock = 2048;
    MatrixF out = allocate_matrix(rows_.count, coef.cols());
    context.for_blocks(rows_.count, kBlock, [&](Index begin, Index end) {
      const Rows kernel =
          Rows::dense(cross(kRbf, rows_.take(range(begin, end)), anchors_, context));
      out.middleRows(begin, end - begin) = safessl::times(kernel, coef, context);
    });
    return out;
  }
  Matrix sums = Matrix::Zero(coef.cols(), rows_.count);
  add_expansion(kRbf, anchors_, MatrixF(coef.transpose()), rows_, sums, context);
  return sums.transpose().cast<float>();
}

Batch::Batch(Views views, const Anchors& anchors, Features own, std::optional<Rows> averaging)
    : features(std::move(own)),
      given(features.given, anchors.given),
      ranked(features.ranked, anchors.ranked),
      views_(std::move(views)) {
  if (averaging) averaging_.get([&] { return std::move(*averaging); });
}

const Neighbors& Batch::neighbors(Context& context) const {
  return neighbors_.get([&] { return views_.nearest_nodes(features, context); });
}

const Rows& Batch::averaging(Context& context) const {
  return averaging_.get([&] { return views_.averaging(neighbors(context)); });
}

}  // namespace safessl
