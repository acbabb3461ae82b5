#include "members/forest.hpp"

#include <algorithm>
#include <cmath>

namespace safessl {
namespace {

constexpr double kSeen = 0.8;         // the share of each class's labels that a tree learns from
constexpr float kFloor = 0.3;         // of an even share of the votes: no class is ever ruled out
constexpr float kEvening = 0.75;      // how far the votes are freed of the labeled class ratio
constexpr Index kMostColumns = 2048;  // of more, the trees read those that most labeled rows fill

Labels useful_columns(const Rows& labeled) {
  Indices uses(labeled.columns);
  const Rows columns = labeled.transposed();
  for (Index j = 0; j < columns.count; ++j) {
    uses[j] = columns.sparse()
                  ? columns.indptr[j + 1] - columns.indptr[j]
                  : (columns.matrix().row(j).array() != columns.matrix()(j, 0)).count();
  }
  Indices order = range(0, labeled.columns);
  std::ranges::stable_sort(order, std::greater{}, [&](Index j) { return uses[j]; });
  const Index used = std::ranges::count_if(uses, [](Index n) { return n > 0; });
  order.resize(std::clamp<Index>(used, 1, kMostColumns));
  std::ranges::sort(order);
  return Eigen::VectorX<Index>::Map(order.data(), std::ssize(order)).cast<int>();
}

struct Node {
  int input = 0;
  float threshold = Forest::kNever;
  int next = 0;
  int label = 0;
};

// For each row, the inputs that are not 0. Two rows can differ only in those.
using Filled = std::vector<std::vector<std::uint16_t>>;

Filled filled_inputs(const MatrixF& inputs) {
  Filled filled(inputs.rows());
  for (Index i = 0; i < inputs.rows(); ++i) {
    filled[i].reserve((inputs.row(i).array() != 0).count());
    for (Index j = 0; j < inputs.cols(); ++j) {
      if (inputs(i, j) != 0) filled[i].push_back(static_cast<std::uint16_t>(j));
    }
  }
  return filled;
}

class Grower {
 public:
  // `columns` is inputs x labeled rows.
  Grower(const MatrixF& columns, const Filled& filled, const Folds& folds, Index tries,
         Random random)
      : columns_(columns),
        filled_(filled),
        folds_(folds),
        tries_(tries),
        random_(random),
        total_(folds.classes) {}

  std::vector<Node> grow(std::span<Index> rows) {
    std::vector<Node> nodes(1);
    std::vector<std::pair<int, std::span<Index>>> open{{0, rows}};
    while (!open.empty()) {
      const auto [at, own] = open.back();
      open.pop_back();
      Node node = split(own);
      node.next = at;
      if (node.threshold != Forest::kNever) {
        const auto above = std::ranges::partition(
            own, [&](Index i) { return columns_(node.input, i) <= node.threshold; });
        node.next = static_cast<int>(nodes.size());
        nodes.resize(nodes.size() + 2);
        open.emplace_back(node.next, own.first(own.size() - above.size()));
        open.emplace_back(node.next + 1, own.last(above.size()));
      }
      nodes[at] = node;
    }
    return nodes;
  }

 private:
  Index any_of(std::span<const Index> rows) { return rows[random_.below(std::ssize(rows))]; }

  int filled_by_either(Index a, Index b) {
    const Index first = std::ssize(filled_[a]);
    const Index both = first + std::ssize(filled_[b]);
    if (both == 0) return 0;
    const Index place = random_.below(both);
    return place < first ? filled_[a][place] : filled_[b][place - first];
  }

  // The best split, or a leaf. Rows that cannot be told apart leave it to a random one of them.
  Node split(std::span<const Index> rows) {
    constexpr Index kMostMisses = 64;  // in a row, of pairs or columns that give no split
    Node best{.label = folds_.labels[any_of(rows)]};
    sort_by_class(rows);
    float purest = -1;
    const Index tries = present_.size() > 1 ? std::min(tries_, 2 * std::ssize(rows)) : 0;
    for (Index tried = 0, misses = 0; tried < tries && misses < kMostMisses + columns_.rows();) {
      const Index a = any_of(rows);
      Index place = random_.below(std::ssize(rows));
      while (folds_.labels[rows[place]] == folds_.labels[a])
        place = random_.below(std::ssize(rows));
      int input = 0;
      Index attempts = 0;
      do {
        input = filled_by_either(a, rows[place]);
      } while (columns_(input, a) == columns_(input, rows[place]) && ++attempts < kMostMisses);
      const auto [low, high] = std::minmax(columns_(input, a), columns_(input, rows[place]));
      const float threshold = low + static_cast<float>(random_.uniform()) * (high - low);
      if (!(threshold < high)) {
        misses += attempts + 1;
        continue;
      }
      misses = 0;
      ++tried;
      if (const float purity = purity_of(&columns_(input, 0), threshold); purity > purest) {
        purest = purity;
        best.input = input;
        best.threshold = threshold;
      }
    }
    return best;
  }

  void sort_by_class(std::span<const Index> rows) {
    present_.clear();
    for (const Index i : rows) {
      if (total_[folds_.labels[i]]++ == 0) present_.push_back(folds_.labels[i]);
    }
    ends_.clear();
    int end = 0;
    for (const int c : present_) {
      const int count = std::exchange(total_[c], end);
      end += count;
      ends_.push_back(end);
    }
    by_class_.resize(rows.size());
    below_.resize(rows.size());
    for (const Index i : rows) by_class_[total_[folds_.labels[i]]++] = static_cast<int>(i);
    for (const int c : present_) total_[c] = 0;
  }

  // The sum over both sides of (squared class counts / rows), which Gini impurity falls with. One
  // running count is several times faster than a count for each class.
  float purity_of(const float* values, float threshold) {
    const Index size = std::ssize(by_class_);
    int lower = 0;
#pragma GCC unroll 4
    for (Index k = 0; k < size; ++k) below_[k] = lower += values[by_class_[k]] <= threshold ? 1 : 0;
    std::array<Index, 2> squares{};
    Index begin = 0;
    Index before = 0;
    for (const Index end : ends_) {
      const Index count = below_[end - 1] - before;
      squares[0] += count * count;
      squares[1] += (end - begin - count) * (end - begin - count);
      before += count;
      begin = end;
    }
    return static_cast<float>(squares[0]) / static_cast<float>(lower) +
           static_cast<float>(squares[1]) / static_cast<float>(size - lower);
  }

  const MatrixF& columns_;
  const Filled& filled_;
  const Folds& folds_;
  Index tries_;
  Random random_;
  std::vector<int> total_;
  std::vector<int> present_;
  std::vector<int> by_class_;  // the node's rows, with the classes in the order of `present_`
  std::vector<int> ends_;      // of the classes in `by_class_`
  std::vector<int> below_;     // how many rows up to each of `by_class_` go to the lower side
};

// A tree's rows: the same share of each class, and of a light label in proportion to its weight.
Indices draw_rows(const std::vector<Indices>& by_class, const Vector& weights, double most,
                  Random& random) {
  const double share = std::min(kSeen, most / static_cast<double>(weights.size()));
  Indices rows;
  for (Indices own : by_class) {
    random.shuffle(own);
    double due = random.uniform();
    const std::size_t before = rows.size();
    for (const Index i : own) {
      due += share * std::min(weights[i], 1.0);
      if (due < 1) continue;
      --due;
      rows.push_back(i);
    }
    if (rows.size() == before) rows.push_back(own.front());
  }
  return rows;
}

}  // namespace

Fit<Forest> grow_forest(const ForestOptions& options, const Lesson& lesson, Context& context) {
  const Folds& folds = lesson.folds;
  const Index labeled = folds.labels.size();
  const Features& features = lesson.labeled().features;
  Forest forest;
  forest.columns = useful_columns(features.given);
  forest.axes = std::min(options.axes, features.ranked.columns);
  const Eigen::ArrayXf counts = folds.counts.bottomRows<1>().cast<float>();
  forest.boosts = (counts.mean() / counts).pow(kEvening);
  forest.floor = kFloor / static_cast<float>(folds.classes);
  const MatrixF inputs = forest.read_inputs(features, range(0, labeled));
  const MatrixF columns = inputs.transpose();
  const Filled filled = filled_inputs(inputs);
  const Index tries = std::lround(std::ceil(options.tries * std::sqrt(inputs.cols())));
  std::vector<Indices> by_class(folds.classes);
  for (Index i = 0; i < labeled; ++i) by_class[folds.labels[i]].push_back(i);

  std::vector<std::vector<Node>> trees(options.trees);
  RowMajor<std::uint8_t> seen = RowMajor<std::uint8_t>::Zero(options.trees, labeled);
  context.for_each(options.trees, [&](Index t) {
    Random random(Random(lesson.seed, tries).next(), t);
    Indices rows = draw_rows(by_class, folds.weights, options.most_seen, random);
    seen(t, rows).setOnes();
    trees[t] = Grower(columns, filled, folds, tries, random).grow(rows);
  });

  Index size = 0;
  forest.roots.resize(options.trees);
  for (Index t = 0; t < options.trees; ++t) {
    forest.roots[t] = static_cast<int>(size);
    size += std::ssize(trees[t]);
  }
  for (Labels* each : {&forest.input, &forest.next, &forest.label}) each->resize(size);
  forest.threshold.resize(size);
  for (Index t = 0, at = 0; t < options.trees; ++t) {
    for (const Node& node : trees[t]) {
      forest.input[at] = node.input;
      forest.threshold[at] = node.threshold;
      forest.next[at] = forest.roots[t] + node.next;
      forest.label[at++] = node.label;
    }
  }

  MatrixF scores = forest.scores(lesson.nodes(), context);
  forest.scale = 1 / std::sqrt(std::max(scores.array().square().mean(), 1e-8F));
  scores *= forest.scale;
  for (Index i = 0; i < labeled; ++i) {
    if (folds.fold[i] < 0) seen.col(i).setZero();
  }
  MatrixF unseen = forest.scores_without(seen, inputs);
  return {std::move(forest), std::move(scores), std::move(unseen)};
}

}  // namespace safessl
