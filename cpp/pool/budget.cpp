#include "pool/budget.hpp"

#include <algorithm>
#include <cmath>

#include "pool/batch.hpp"

namespace safessl {

Budget plan(const Job& job) {
  constexpr double kMostNodes = 30'000;  // more cost time and add little
  constexpr double kFewestNodes = 500;
  constexpr double kMiB = 1U << 20U;
  const auto labeled = static_cast<double>(job.labeled);
  const auto rows = static_cast<double>(job.rows);
  const auto columns = static_cast<double>(job.columns);
  const auto classes = static_cast<double>(job.classes);
  const double part = std::min<double>(labeled, AnchorKernel::kMostStored);
  // In bytes, from measured peaks: a member's arrays for each row, and its kernels of the labels.
  const double member_row = 32 * static_cast<double>(job.folds + 1) * classes;
  const double member = 32 * part * part;
  const double views = job.filled >= kMostlyZeros * columns ? 16 * columns : 48 * job.filled;
  const double row = views + 8000 + 120 * classes + member_row;
  const double fixed = 4000 * columns + 2 * member + (views + 2000 + member_row) * labeled;

  double spare = job.max_memory * kMiB - fixed;
  const double least = row * std::min(rows, kFewestNodes);
  require(spare >= least, "The pool needs about ", std::ceil((fixed + least) / kMiB), " MiB for ",
          job.labeled, " labeled rows of ", job.columns, " columns, but max_memory is ",
          job.max_memory, ". Raise max_memory.");
  const double taken = std::min({rows, kMostNodes, std::floor(spare / row)});
  spare -= row * taken;
  const double more = spare / (member + member_row * (labeled + taken));
  return {static_cast<Index>(taken), 1 + static_cast<int>(std::min(more, 1024.0))};
}

}  // namespace safessl
