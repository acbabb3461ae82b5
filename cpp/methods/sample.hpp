// A search that reads every kernel entry hundreds of times runs on a sample of the rows, whose Gram
// matrix is stored. What it finds is then carried over to all rows.
#pragma once

#include "methods/task.hpp"

namespace safessl {

class Sample {
 public:
  // `rows` are distinct and in order. `whole` must outlive this.
  Sample(const Backing& whole, const Targets& targets, Indices rows, Context& context)
      : whole_(whole), rows_(std::move(rows)), targets_(targets.sample(rows_)) {
    if (!has_all_rows() || whole.kind() == BackingKind::features)
      own_ = gram_backing(whole.space().take(rows_), context);
  }

  [[nodiscard]] const Backing& backing() const { return own_ ? *own_ : whole_; }
  [[nodiscard]] const Targets& targets() const { return targets_; }
  [[nodiscard]] bool has_all_rows() const { return std::ssize(rows_) == whole_.size(); }

  // The scores of all rows under a solution of the sample, without its bias.
  [[nodiscard]] Vector extend(const Solution& solution, Context& context) const {
    Vector coef = Vector::Zero(whole_.size());
    coef(rows_) = solution.coef;
    return whole_.times(coef, context);
  }

 private:
  const Backing& whole_;
  Indices rows_;
  Targets targets_;
  std::unique_ptr<Backing> own_;
};

}  // namespace safessl
