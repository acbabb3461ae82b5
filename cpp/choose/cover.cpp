#include "choose/cover.hpp"

#include <algorithm>

#include "kernel/rows.hpp"

namespace safessl {
namespace {

// A batch, how well each point is covered, and what each point would add to the batch's worth.
class Covering {
 public:
  Covering(const MatrixF& likeness, const VectorF& masses, const VectorF& by_labels)
      : likeness_(likeness),
        masses_(masses),
        by_labels_(by_labels),
        covered_(VectorF::Ones(masses.size())),
        gains_(Vector::Zero(masses.size())) {
    for (Index i = 0; i < masses.size(); ++i) set_covered(i, by_labels[i]);
  }

  // Moves the best of the `free` points into the batch.
  void add_best(Indices& free, const VectorF& doubts) {
    const auto best =
        std::ranges::max_element(free, {}, [&](Index j) { return doubts[j] * gains_[j]; });
    for (Index i = 0; i < covered_.size(); ++i) {
      if (likeness_(*best, i) > covered_[i]) set_covered(i, likeness_(*best, i));
    }
    members_.push_back(*best);
    free.erase(best);
  }

  // Moves the batch's oldest point back among the `free` ones.
  void put_back(Indices& free) {
    free.push_back(members_.front());
    members_.erase(members_.begin());
    for (Index i = 0; i < covered_.size(); ++i) {
      if (likeness_(free.back(), i) < covered_[i]) continue;
      float rest = by_labels_[i];
      for (const Index j : members_) rest = std::max(rest, likeness_(j, i));
      set_covered(i, rest);
    }
  }

  [[nodiscard]] const Indices& members() const { return members_; }

 private:
  void set_covered(Index i, float covered) {
    const auto own = likeness_.row(i).transpose().array();
    change_ = masses_[i] * ((own - covered).max(0) - (own - covered_[i]).max(0));
    gains_ += change_.cast<double>();
    covered_[i] = covered;
  }

  const MatrixF& likeness_;
  const VectorF& masses_;
  const VectorF& by_labels_;
  Indices members_;
  VectorF covered_;
  VectorF change_;
  Vector gains_;
};

}  // namespace

Indices cover(MatrixF points, const VectorF& masses, const VectorF& doubts, MatrixF labeled,
              Index count, Context& context) {
  const Index n = points.rows();
  require(masses.size() == n && doubts.size() == n && labeled.cols() == points.cols(),
          "each point needs a mass and a doubt, and the columns of the labeled ones");
  require(count >= 1 && count <= n, "count must be from 1 to ", n, ", got ", count);
  const Rows rows = Rows::dense(std::move(points));
  MatrixF likeness(n, n);
  gram({.form = Form::rbf}, rows, likeness.data(), n, context);
  likeness = likeness.cwiseMin(1);
  VectorF by_labels = VectorF::Zero(n);
  if (labeled.rows() > 0) {
    by_labels =
        (-nearest(Rows::dense(std::move(labeled)), rows, 1, context).distances.array()).exp();
  }

  Covering covering(likeness, masses, by_labels);
  Indices free = range(0, n);
  for (Index turn = 0; turn < 2 * count; ++turn) {
    context.poll();
    if (turn >= count) covering.put_back(free);
    covering.add_best(free, doubts);
  }
  Covering in_order(likeness, masses, by_labels);
  for (Indices batch = covering.members(); !batch.empty();) in_order.add_best(batch, doubts);
  return in_order.members();
}

}  // namespace safessl
