#include "safe/choices.hpp"

#include <algorithm>

namespace safessl {
namespace {

constexpr double kTiny = 1e-100;          // keeps 0 / 0 at 0
constexpr double kWorthRounding = 1e-12;  // worths this close, relative to the prices, are tied

}  // namespace

Choices::Choices(const Patterns& patterns, Measure measure, double penalty, Index groups)
    : width_(patterns.voters()), groups_(groups, {VoterSets(width_), {}}), first_{0} {
  const Index b = width_ - 1;
  for (Index p = 0; p < patterns.count(); ++p) {
    const std::span<const int> votes = patterns.votes(p).first(b);
    const int baseline = patterns.votes(p).back();
    const auto offer = [&](int label, double factor) {
      const Index option = count();
      label_.push_back(label);
      factor_.push_back(factor);
      Group& group = groups_[group_of(option)];
      set_.push_back(std::ssize(group.options));
      group.options.push_back(option);
      group.sets.add(votes, label);
      group.sets.add_to_last(b);
    };
    if (measure == Measure::fbeta) {
      for (const int label : {baseline, 1 - baseline}) offer(label, label);
    } else {
      offer(baseline, measure == Measure::accuracy ? penalty : 1);
      for (const int vote : votes) {
        const auto offered = std::span(label_).subspan(first_.back());
        if (std::ranges::find(offered, vote) == offered.end()) offer(vote, 1);
      }
    }
    first_.push_back(count());
  }
}

Vector Choices::worth_per_row(const Vector& prices) const {
  Vector worth(count());
  for (Index k = 0; k < groups(); ++k) {
    const auto& [sets, options] = groups_[k];
    const Vector sums = sets.weigh(prices.segment(k * width_, width_));
    for (Index set = 0; set < sums.size(); ++set) {
      worth[options[set]] = factor_[options[set]] * sums[set];
    }
  }
  return worth;
}

Indices Choices::best(const Vector& prices) const {
  const Vector worth = worth_per_row(prices);
  const double rounding = kWorthRounding * prices.lpNorm<1>();
  Indices chosen = baseline();
  for (Index p = 0; p < std::ssize(chosen); ++p) {
    Index leader = first_[p];
    double most = worth[leader] + rounding;
    for (Index option = leader + 1; option < first_[p + 1]; ++option) {
      leader = worth[option] > most ? option : leader;
      most = std::max(most, worth[option]);
    }
    chosen[p] = leader;
  }
  return chosen;
}

Vector Choices::counts(const Indices& options, const Vector& sizes) const {
  std::vector<std::vector<VoterSets::Amount>> amounts(groups());
  for (auto& each : amounts) each.reserve(options.size() / amounts.size());
  for (Index i = 0; i < sizes.size(); ++i) {
    const Index option = options[i];
    const double amount = sizes[i] * factor_[option];
    if (amount != 0) amounts[group_of(option)].push_back({set_[option], amount});
  }
  Vector result(groups() * width_);
  for (Index k = 0; k < groups(); ++k) {
    result.segment(k * width_, width_) = groups_[k].sets.tally(amounts[k]);
  }
  return result;
}

Vector Choices::counts_per_row(Index option) const {
  return factor_[option] * groups_[group_of(option)].sets.members(set_[option]);
}

void Choices::add(Index option, double rows, Vector& counts) const {
  counts.segment(group_of(option) * width_, width_) += rows * counts_per_row(option);
}

Vector Choices::gains_per_row(Index option, const LinearGains& gains) const {
  const Index k = group_of(option);
  return gains.own.row(k).transpose().cwiseProduct(counts_per_row(option).head(width_ - 1)) +
         factor_[option] * gains.shared.row(k).transpose();
}

LabelGains::LabelGains(const Patterns& patterns, const Choices& choices,
                       const CombineOptions& options)
    : measure_(options.measure),
      rows_(patterns.sizes().sum()),
      beta_squared_(measure_ == Measure::fbeta ? options.beta * options.beta : 1) {
  // If every row took all of its options, each candidate's hits would be its positives.
  Vector sizes(choices.count());
  for (Index p = 0; p < patterns.count(); ++p) {
    sizes.segment(choices.first(p), choices.first(p + 1) - choices.first(p))
        .setConstant(patterns.sizes()[p]);
  }
  const Vector all = choices.counts(range(0, choices.count()), sizes);
  positives_ =
      Matrix::Map(all.data(), choices.groups(), patterns.voters()).leftCols(patterns.voters() - 1);
  baseline_ = values(choices.counts(choices.baseline(), patterns.sizes()));
}

Eigen::ArrayXd LabelGains::classes_averaged(const Vector& counts) const {
  const Index b = positives_.cols();
  if (!is_class_mean(measure_)) return Eigen::ArrayXd::Ones(b);
  Eigen::ArrayXd classes = Eigen::ArrayXd::Zero(b);
  for (Index k = 0; k < positives_.rows(); ++k) {
    // A mixture of predictions may give a class less than one row, and then counts it in part.
    const double predicted = measure_ == Measure::f1_macro ? counts[k * (b + 1) + b] : 0;
    classes += (positives_.row(k).array() + predicted).min(1);
  }
  return classes;
}

Vector LabelGains::values(const Vector& counts) const {
  const Index b = positives_.cols();
  if (measure_ == Measure::accuracy) return counts.head(b) / rows_;
  Eigen::ArrayXd sums = Eigen::ArrayXd::Zero(b);
  for (Index k = 0; k < positives_.rows(); ++k) {
    const Eigen::Map<const Eigen::ArrayXd> hits(&counts[k * (b + 1)], b);
    const Eigen::Map<const Eigen::ArrayXd> positives(&positives_(k, 0), b);
    if (is_linear()) {
      sums += hits / positives.max(1);
    } else {
      const double predicted = counts[k * (b + 1) + b];
      sums += (1 + beta_squared_) * hits / (beta_squared_ * positives + predicted).max(kTiny);
    }
  }
  return sums / classes_averaged(counts);
}

LinearGains LabelGains::tangent(const Vector& counts) const {
  const Index b = positives_.cols();
  const Index groups = positives_.rows();
  const Eigen::ArrayXd classes = classes_averaged(counts);
  const Vector value = values(counts);
  LinearGains line{Matrix::Constant(groups, b, 1 / rows_), Matrix::Zero(groups, b),
                   Vector::Zero(b)};
  for (Index k = 0; k < groups && measure_ != Measure::accuracy; ++k) {
    const Eigen::Map<const Eigen::ArrayXd> hits(&counts[k * (b + 1)], b);
    const Eigen::Map<const Eigen::ArrayXd> positives(&positives_(k, 0), b);
    if (is_linear()) {
      line.own.row(k) = (classes * positives.max(1)).inverse();
      continue;
    }
    const double predicted = counts[k * (b + 1) + b];
    const Eigen::ArrayXd size = beta_squared_ * positives + predicted;
    const Eigen::ArrayXd per_hit = (1 + beta_squared_) / (classes * size.max(1));
    Eigen::ArrayXd per_row = -per_hit * hits / size.max(kTiny);
    // The first row of a class that the candidate lacks adds an F of 0 to its mean.
    if (measure_ == Measure::f1_macro) per_row -= (size < 1).select(value.array() / classes, 0);
    line.own.row(k) = per_hit;
    line.shared.row(k) = per_row;
  }
  line.offset = value - baseline_ - line.at(counts);
  return line;
}

}  // namespace safessl
