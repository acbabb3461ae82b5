#include "methods/separators.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernel/sampling.hpp"
#include "methods/labelings.hpp"
#include "methods/sample.hpp"

namespace safessl {
namespace {

// A start's unlabeled cost lies between these multiples of Labelings::parity. Soft starts drift to
// the same few minima, and hard ones stay where they began; a diverse pool needs both.
constexpr double kSoftest = 0.25;
constexpr double kHardest = 32;
constexpr double kRise = 8;        // of that cost at each step; steep, since the starts are many
constexpr Index kRefinements = 3;  // rounds on all rows, for a member that a sample gave
constexpr Index kRivalEvery = 3;   // one member in so many has the rival shares
constexpr double kTiny = 1e-300;   // stands in for a divisor of 0

// The rows that they label differently.
double distance(const Minimum& a, const Minimum& b) {
  return static_cast<double>((a.labels.array() != b.labels.array()).count());
}

class Search {
 public:
  Search(const Backing& backing, const Labelings& labelings, const SeparatorOptions& pool,
         const MethodOptions& options, Context& context)
      : backing_(backing),
        labelings_(labelings),
        unlabeled_(labelings.unlabeled()),
        pool_(pool),
        options_(options),
        context_(context) {}

  [[nodiscard]] std::vector<Minimum> run() const {
    std::vector<Minimum> members =
        representatives(pool_.search == PoolSearch::annealing ? anneal() : sample());
    std::ranges::stable_sort(members, {}, &Minimum::objective);
    return members;
  }

 private:
  // The scores of a random function for each task.
  [[nodiscard]] Matrix random_scores(Index tasks, Random& random) const {
    Matrix coef(tasks, std::ssize(unlabeled_));
    for (double& c : coef.reshaped<Eigen::RowMajor>()) c = random.uniform() - 0.5;
    coef.colwise() -= Vector(coef.rowwise().mean());
    Matrix scores = Matrix::Zero(tasks, backing_.size());
    backing_.add_rows(unlabeled_, coef, scores, context_);
    return scores;
  }

  // `scores`, with a mean of 0 and a variance of 1 over all tasks' unlabeled rows.
  [[nodiscard]] Matrix standardized(Matrix scores) const {
    if (unlabeled_.empty()) return scores;
    const Eigen::ArrayXXd own = scores(Eigen::placeholders::all, unlabeled_);
    const double mean = own.mean();
    return (scores.array() - mean) / std::max(std::sqrt((own - mean).square().mean()), kTiny);
  }

  // Descends from the labels of the scores `from` plus those of random functions.
  [[nodiscard]] Minimum descend(const Matrix& from, double mean_noise, Random random) const {
    double weight = std::min(
        1.0, labelings_.parity() * kSoftest * std::pow(kHardest / kSoftest, random.uniform()));
    const Matrix noise = standardized(random_scores(from.rows(), random));
    // An exponential draw, which is now and then far above its mean.
    const double size = -mean_noise * std::log1p(-random.uniform());
    Minimum state = labelings_.supervised();
    state.labels = labelings_.relabel(standardized(from) + size * noise);
    for (;; weight = std::min(1.0, kRise * weight)) {
      labelings_.descend(state, weight, options_.max_iter);
      if (weight == 1) return state;
    }
  }

  [[nodiscard]] std::vector<Minimum> sample() const {
    std::vector<Minimum> minima(pool_.n_starts);
    context_.for_each(pool_.n_starts, [&](Index s) {
      minima[s] = descend(labelings_.start(), pool_.noise, Random(options_.seed, s));
    });
    return minima;
  }

  // k-medoids from a farthest-first start, then the lowest objective of each cluster.
  [[nodiscard]] std::vector<Minimum> representatives(std::vector<Minimum> minima) const {
    std::ranges::stable_sort(minima, {}, &Minimum::objective);
    const Index count = std::ssize(minima);
    Matrix apart = Matrix::Zero(count, count);
    context_.for_each(count, [&](Index a) {
      for (Index b = 0; b < a; ++b) {
        apart(a, b) = apart(b, a) = distance(minima[a], minima[b]);
      }
    });
    Indices medoids{0};
    while (std::ssize(medoids) < pool_.n_candidates) {
      Index farthest = 0;
      if (apart(Eigen::placeholders::all, medoids).rowwise().minCoeff().maxCoeff(&farthest) == 0)
        break;
      medoids.push_back(farthest);
    }
    constexpr int kMedoidRounds = 10;  // a few settle it, for so few points
    std::vector<Indices> clusters;
    for (int round = 0; round < kMedoidRounds; ++round) {
      clusters.assign(medoids.size(), {});
      for (Index a = 0; a < count; ++a) {
        Index nearest = 0;
        apart(a, medoids).minCoeff(&nearest);
        clusters[nearest].push_back(a);
      }
      for (Index c = 0; c < std::ssize(medoids); ++c) {
        Index central = 0;
        apart(clusters[c], clusters[c]).rowwise().sum().minCoeff(&central);
        medoids[c] = clusters[c][central];
      }
    }
    std::vector<Minimum> members;
    members.reserve(clusters.size());
    for (const Indices& cluster : clusters) members.push_back(std::move(minima[cluster.front()]));
    return members;
  }

  // Each sweep proposes a new minimum for every member, in parallel, and accepts them in turn.
  [[nodiscard]] std::vector<Minimum> anneal() const {
    constexpr double kSimilarPenalty = 1e5;  // outweighs any objective
    constexpr double kColdest = 1e-8;        // the temperature falls from 1 to this
    // Times the usual noise: a proposal should leave its minimum, and a bad one is only refused.
    constexpr double kLeap = 4;
    const Index size = pool_.n_candidates;
    // Labelings are similar when they differ on under a quarter of the rows.
    const double similar = static_cast<double>(unlabeled_.size()) / 4;
    const Index sweeps = std::max<Index>(pool_.n_starts / size, 1);
    std::vector<Minimum> members(size);
    std::vector<Minimum> proposals(size);
    const auto energy = [&](const Minimum& minimum, Index place) {
      double sum = minimum.objective();
      for (Index m = 0; m < size; ++m) {
        if (m != place && distance(minimum, members[m]) <= similar) sum += kSimilarPenalty;
      }
      return sum;
    };
    Random random(options_.seed, sweeps * size);
    for (Index sweep = 0; sweep < sweeps; ++sweep) {
      context_.for_each(size, [&](Index m) {
        proposals[m] = descend(sweep == 0 ? labelings_.start() : members[m].scores(),
                               kLeap * pool_.noise, Random(options_.seed, sweep * size + m));
      });
      if (sweep == 0) members = proposals;
      const double temperature =
          std::pow(kColdest, static_cast<double>(sweep) / static_cast<double>(sweeps));
      for (Index m = 0; m < size; ++m) {
        const double rise = energy(proposals[m], m) - energy(members[m], m);
        if (random.uniform() < std::exp(-rise / temperature)) members[m] = proposals[m];
      }
    }
    return members;
  }

  const Backing& backing_;
  const Labelings& labelings_;
  const Indices& unlabeled_;
  const SeparatorOptions& pool_;
  const MethodOptions& options_;
  Context& context_;
};

// Carries a member over from the sample that it was found on to all rows.
Minimum refine(const Minimum& member, const Sample& sample, const Labelings& whole,
               const MethodOptions& options, Context& context) {
  Minimum state = whole.supervised();
  Matrix scores = state.scores();
  for (Index t = 0; t < scores.rows(); ++t) {
    scores.row(t) = sample.extend(member.solutions[t], context).array() + member.solutions[t].bias;
  }
  state.labels = whole.relabel(scores);
  whole.descend(state, 1, std::min(options.max_iter, kRefinements));
  state.finished = member.finished;
  return state;
}

}  // namespace

Fitted fit_separators(const Backing& backing, const Targets& targets, const SeparatorOptions& pool,
                      const MethodOptions& options, Context& context) {
  require(pool.n_candidates >= 1 && pool.n_starts >= 1 && pool.sample_size >= 2,
          "n_candidates and n_starts must be at least 1, and sample_size at least 2");
  require(pool.slack >= 0 && pool.noise >= 0 && std::isfinite(pool.slack + pool.noise),
          "slack and noise must be finite and at least 0");
  require(!pool.rival_shares ||
              (pool.rival_shares->size() == targets.prior.size() &&
               (pool.rival_shares->array() >= 0 && pool.rival_shares->array() <= 1).all()),
          "rival_shares must give each class a share between 0 and 1");
  const Sample sample(
      backing, targets,
      sample_rows(targets.labels, pool.sample_size, pool.sample_size / 2, Random(options.seed)),
      context);
  const Labelings searched(sample.backing(), sample.targets(), pool, options, context);
  const Labelings whole =
      sample.has_all_rows() ? searched : Labelings(backing, targets, pool, options, context);

  std::vector<Separator> separators;
  const auto add_members = [&](Index count, const Labelings& on_sample, const Labelings& on_all) {
    if (count == 0) return;
    SeparatorOptions part = pool;
    part.n_candidates = count;
    const Index tasks = std::ssize(searched.supervised().solutions);  // each costs a descent
    part.n_starts = std::max(pool.n_starts / tasks * count / pool.n_candidates, count);
    std::vector<Minimum> found = Search(sample.backing(), on_sample, part, options, context).run();
    std::vector<std::vector<Separator>> members(found.size());
    context.for_each(std::ssize(found), [&](Index m) {
      const Minimum member = std::move(found[m]);
      members[m] = on_all.separators(
          sample.has_all_rows() ? member : refine(member, sample, on_all, options, context));
    });
    for (std::vector<Separator>& member : members)
      std::ranges::move(member, std::back_inserter(separators));
  };
  const Index rivals = pool.rival_shares ? (pool.n_candidates + kRivalEvery - 1) / kRivalEvery : 0;
  add_members(pool.n_candidates - rivals, searched, whole);
  if (const auto& shares = pool.rival_shares)
    add_members(rivals, searched.with_shares(*shares), whole.with_shares(*shares));
  return collect(backing, std::move(separators));
}

}  // namespace safessl
