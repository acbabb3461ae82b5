#include "kernel/sampling.hpp"

#include <algorithm>

#include "kernel/rows.hpp"

namespace safessl {

Indices sample_rows(const Labels& labels, Index size, Index most_labeled, Random random) {
  Indices order = range(0, labels.size());
  if (size >= labels.size()) return order;
  random.shuffle(order);
  Index labeled = 0;
  Indices chosen;
  Indices others;
  for (const Index i : order) {
    (labels[i] != kUnlabeled && labeled++ < most_labeled ? chosen : others).push_back(i);
  }
  const Index missing = std::max<Index>(size - std::ssize(chosen), 0);
  chosen.insert(chosen.end(), others.begin(), others.begin() + missing);
  std::ranges::sort(chosen);
  return chosen;
}

Indices some_rows(Index count, Index size, Random random) {
  return sample_rows(Labels::Constant(count, kUnlabeled), size, 0, random);
}

}  // namespace safessl
