#include "pool/poll.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "pool/softmax.hpp"

namespace safessl {

Eigen::Map<const MatrixF> as_matrix(const MemberScores& scores, Index rows, Index classes) {
  require(scores.size() == rows * classes, "a member needs a score for each row and class");
  return {scores.data(), rows, classes};
}

Poll poll(const std::vector<MemberScores>& members, const std::vector<Standing>& standings,
          const Consensus& consensus, const std::optional<Labels>& baseline, Context& context) {
  const Index count = std::ssize(members);
  const Index classes = consensus.shift.size();
  require(count > 0 && count == std::ssize(standings) && classes > 0,
          "there must be a standing for each member");
  const Index n = members[0].size() / classes;
  require(!baseline || (baseline->size() == n &&
                        (baseline->array() >= 0 && baseline->array() < classes).all()),
          "the baseline must give each row a class");
  for (const Standing& each : standings) {
    require(each.tilt.size() == classes && each.calibration.offsets.size() == classes,
            "the members' standings do not fit each other");
  }
  const Index alternative_size = consensus.alternative_tilt.size();
  require(alternative_size == 0 || alternative_size == classes, "alternative_tilt has ",
          alternative_size, " entries; expected 0 or ", classes);
  const Index vote_count = count + (alternative_size > 0 ? 1 : 0);
  Poll result{MatrixI(vote_count, baseline ? n : 0), Matrix(n, classes)};
  constexpr Index kCells = 4096;  // of a block, so that all members' probabilities stay in cache
  context.for_blocks(n, kCells / classes + 1, [&](Index begin, Index end) {
    std::vector<MatrixF> chances(count);
    MatrixF mean = MatrixF::Zero(end - begin, classes);
    for (Index m = 0; m < count; ++m) {
      const auto& [slope, offsets] = standings[m].calibration;
      chances[m] = static_cast<float>(slope) *
                   as_matrix(members[m], n, classes).middleRows(begin, end - begin);
      chances[m].rowwise() += offsets.transpose().cast<float>().eval();
      softmax_groups(chances[m], classes);
      mean += static_cast<float>(standings[m].trust) * chances[m];
    }
    const auto first = as_matrix(members[0], n, classes);
    for (Index i = 0; i < mean.rows(); ++i) {
      auto logits = result.logits.row(begin + i);
      for (Index c = 0; c < classes; ++c) {
        const double pooled = std::log(std::max(mean(i, c), 1e-30F));
        logits[c] =
            consensus.power * (pooled + consensus.leaning * (first(begin + i, c) - pooled)) +
            consensus.shift[c];
      }
      const double top = logits.maxCoeff();
      double sum = 0;
      for (const double logit : logits) sum += std::exp(static_cast<float>(logit - top));
      logits.array() -= top + std::log(sum);
    }
    if (!baseline) return;
    const auto deference = static_cast<float>(consensus.deference);
    chances.resize(vote_count, mean);
    for (Index m = 0; m < vote_count; ++m) {
      const Vector& tilt = m < count ? standings[m].tilt : consensus.alternative_tilt;
      const Eigen::RowVectorXf factors = (tilt.array() - tilt.maxCoeff()).exp().cast<float>();
      MatrixF& own = chances[m];
      own =
          ((1 - deference) * own + deference * mean).cwiseProduct(factors.replicate(own.rows(), 1));
      for (Index i = 0; i < own.rows(); ++i) {
        const std::span<const float> row(&own(i, 0), classes);
        const auto best = std::ranges::max_element(row);
        const int theirs = (*baseline)[begin + i];
        const bool leads =
            *best > row[theirs] &&
            *best - row[theirs] > consensus.margin * std::accumulate(row.begin(), row.end(), 0.0);
        result.votes(m, begin + i) = leads ? static_cast<int>(best - row.begin()) : theirs;
      }
    }
  });
  return result;
}

}  // namespace safessl
