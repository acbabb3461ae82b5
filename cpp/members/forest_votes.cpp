// How a grown forest scores rows. Rows go down large trees from node to node. A small tree is
// faster taken whole, from the leaves up, for a panel of rows in vector registers.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "members/forest.hpp"

namespace safessl {
namespace {

using simd::kPanel;

constexpr Index kLanes = 8;  // rows that go down a tree together, so that loads overlap

// Calls visit(row, tree, the class that it votes for) for each row of `inputs` and each tree.
void descend(const Forest& forest, const MatrixF& inputs, const auto& visit) {
  const int* input = forest.input.data();
  const float* threshold = forest.threshold.data();
  const int* next = forest.next.data();
  for (Index first = 0; first < inputs.rows(); first += kLanes) {
    const Index count = std::min(kLanes, inputs.rows() - first);
    std::array<const float*, kLanes> row{};
    for (Index k = 0; k < kLanes; ++k) row[k] = &inputs(first + std::min(k, count - 1), 0);
    for (Index t = 0; t < forest.roots.size(); ++t) {
      std::array<int, kLanes> at{};
      at.fill(forest.roots[t]);
      for (int moved = 1; moved != 0;) {
        moved = 0;
#pragma GCC unroll 8
        for (Index k = 0; k < kLanes; ++k) {
          const int to = next[at[k]] + (row[k][input[at[k]]] > threshold[at[k]] ? 1 : 0);
          moved |= to - at[k];
          at[k] = to;
        }
      }
      for (Index k = 0; k < count; ++k) visit(first + k, t, forest.label[at[k]]);
    }
  }
}

// A forest as `simd::Fork`s. Slot c holds the class c in every lane, and each later slot holds what
// some subtree says of each row until its parent has read that.
class Sweep {
 public:
  // A fork costs a row 1 / width of a vector step, and going down a tree costs it about this many.
  static bool pays(const Forest& forest, Index rows) {
    constexpr Index kStepsADescent = 30;
    const Index forks = forest.next.size() / 2;
    return rows >= kPanel && forks < kStepsADescent * simd::table().width * forest.roots.size();
  }

  explicit Sweep(const Forest& forest)
      : classes_(static_cast<int>(forest.boosts.size())), slots_(classes_) {
    Labels slot = forest.label;
    std::vector<int> spare;
    Index node = forest.next.size() - 1;
    for (const int root : forest.roots.reverse()) {
      for (; node >= root; --node) {
        const int next = forest.next[node];
        if (next == node) continue;
        for (const int child : {next, next + 1}) {
          if (slot[child] >= classes_) spare.push_back(slot[child]);
        }
        if (spare.empty()) spare.push_back(slots_++);
        slot[node] = spare.back();
        spare.pop_back();
        forks_.push_back(
            {forest.input[node], forest.threshold[node], slot[next], slot[next + 1], slot[node]});
      }
      trees_.push_back({std::ssize(forks_), slot[root]});
      if (slot[root] >= classes_) spare.push_back(slot[root]);
    }
  }

  // Adds each tree's vote on each row of `inputs` to `votes`.
  void vote(const MatrixF& inputs, Eigen::Ref<MatrixF> votes) const {
    struct alignas(64) Slot {
      std::array<std::int32_t, kPanel> classes;
    };
    std::vector<Slot> slots(slots_);
    for (int c = 0; c < classes_; ++c) slots[c].classes.fill(c);
    const std::shared_ptr<float> lines = allocate_floats(inputs.cols() * kPanel);
    if (inputs.rows() < kPanel) std::fill_n(lines.get(), inputs.cols() * kPanel, 0.0F);
    MatrixI counts(kPanel, classes_);
    for (Index first = 0; first < inputs.rows(); first += kPanel) {
      const Index count = std::min(kPanel, inputs.rows() - first);
      simd::table().transpose(&inputs(first, 0), inputs.cols(), count, inputs.cols(), lines.get(),
                              kPanel);
      counts.setZero();
      Index done = 0;
      for (const auto [end, result] : trees_) {
        simd::table().take_forks(forks_.data() + done, end - done, lines.get(),
                                 slots[0].classes.data());
        done = end;
#pragma GCC unroll 8
        for (Index i = 0; i < kPanel; ++i) ++counts(i, slots[result].classes[i]);
      }
      votes.middleRows(first, count) += counts.topRows(count).cast<float>();
    }
  }

 private:
  struct Tree {
    Index end;   // of its forks
    int result;  // the slot of its votes
  };

  int classes_;
  int slots_;
  std::vector<simd::Fork> forks_;
  std::vector<Tree> trees_;
};

void check(const Forest& forest, const Features& features) {
  const Index size = forest.next.size();
  const auto within = [](const Labels& values, Index end) {
    return (values.array() >= 0 && values.array() < end).all();
  };
  bool sound = forest.axes >= 0 && forest.axes <= features.ranked.columns &&
               within(forest.columns, features.given.columns) && within(forest.roots, size) &&
               std::ranges::is_sorted(forest.roots) && forest.input.size() == size &&
               forest.threshold.size() == size && forest.label.size() == size &&
               within(forest.label, forest.boosts.size()) &&
               within(forest.input, forest.columns.size() + forest.axes);
  for (Index i = 0; sound && i < size; ++i) {
    const Index next = forest.next[i];
    sound = next == i ? forest.threshold[i] == Forest::kNever : next > i && next + 1 < size;
  }
  require(sound, kMisfit);
}

void votes_to_scores(const Forest& forest, Eigen::Ref<MatrixF> votes) {
  for (auto row : votes.rowwise()) {
    const float total = std::max(std::accumulate(row.begin(), row.end(), 0.0F), 1.0F);
    for (Index c = 0; c < row.size(); ++c) {
      row[c] = row[c] > 0 ? std::log1p(forest.boosts[c] * row[c] / (total * forest.floor)) : 0;
    }
    const float mean =
        std::accumulate(row.begin(), row.end(), 0.0F) / static_cast<float>(row.size());
    row = forest.scale * (row.array() - mean);
  }
}

}  // namespace

MatrixF Forest::read_inputs(const Features& features, IndexSpan ids) const {
  const Rows& given = features.given;
  const Index width = columns.size();
  MatrixF inputs = MatrixF::Zero(std::ssize(ids), width + axes);
  inputs.rightCols(axes) = features.ranked.matrix()(ids, Eigen::seqN(0, axes));
  if (!given.sparse()) {
    inputs.leftCols(width) = given.matrix()(ids, columns);
    return inputs;
  }
  std::vector<int> place(given.columns, -1);
  for (int j = 0; j < width; ++j) place[columns[j]] = j;
  for (Index i = 0; i < inputs.rows(); ++i) {
    for (Index k = given.indptr[ids[i]]; k < given.indptr[ids[i] + 1]; ++k) {
      if (const int j = place[given.indices[k]]; j >= 0) inputs(i, j) = given.values[k];
    }
  }
  return inputs;
}

MatrixF Forest::scores(const Batch& batch, Context& context) const {
  constexpr Index kBlock = 256;
  check(*this, batch.features);
  MatrixF votes = allocate_matrix(batch.count(), boosts.size());
  votes.setZero();
  std::optional<Sweep> sweep;
  if (Sweep::pays(*this, batch.count())) sweep.emplace(*this);
  context.for_blocks(batch.count(), kBlock, [&](Index begin, Index end) {
    const MatrixF inputs = read_inputs(batch.features, range(begin, end));
    if (sweep) {
      sweep->vote(inputs, votes.middleRows(begin, end - begin));
    } else {
      descend(*this, inputs, [&](Index i, Index /*tree*/, int vote) { ++votes(begin + i, vote); });
    }
    votes_to_scores(*this, votes.middleRows(begin, end - begin));
  });
  return votes;
}

MatrixF Forest::scores_without(const RowMajor<std::uint8_t>& silent, const MatrixF& inputs) const {
  MatrixF votes = MatrixF::Zero(inputs.rows(), boosts.size());
  descend(*this, inputs, [&](Index i, Index tree, int vote) {
    if (silent(tree, i) == 0) ++votes(i, vote);
  });
  votes_to_scores(*this, votes);
  return votes;
}

}  // namespace safessl
