#include "members/lesson.hpp"

#include <algorithm>

#include "kernel/sampling.hpp"

namespace safessl {
namespace {

// The nodes of the sample. With more, a class's mean moves very little.
constexpr Index kLeastSample = 3000;
constexpr Index kSampleAClass = 200;

// Deals the labeled rows to parts, each with its share of every class and fold. Where there are
// many, the kernel members learn from some, and leave the rest to the SVM and the trees.
std::vector<Lesson::Part> deal_parts(const Folds& folds) {
  constexpr Index kLargestPart = 1024;
  constexpr Index kMostParts = 4;  // of more, one is enough
  constexpr Index kEnoughAClass = 3;
  const Index labeled = folds.labels.size();
  Indices order = range(0, labeled);
  std::ranges::stable_sort(order, {},
                           [&](Index i) { return std::pair(folds.labels[i], folds.fold[i]); });
  const Index count = std::max<Index>((labeled + kLargestPart - 1) / kLargestPart, 1);
  const Index enough = std::min(count, kEnoughAClass * folds.classes / kLargestPart + 1);
  const Index kept = count <= kMostParts ? count : enough;
  std::vector<Lesson::Part> parts(count);
  Indices taken(folds.classes);
  for (Index k = 0; k < labeled; ++k) {
    Index part = k % count;
    // A rare class must not fall into the parts that are left out.
    if (part >= kept && taken[folds.labels[order[k]]] < kEnoughAClass)
      part %= std::max<Index>(kept, 1);
    if (part < kept) ++taken[folds.labels[order[k]]];
    parts[part].places.push_back(order[k]);
  }
  parts.resize(kept);
  return parts;
}

}  // namespace

Lesson::Lesson(const Survey& surveyed, const Input& labeled_rows, Folds dealt,
               std::uint64_t own_seed, Context& context)
    : survey(surveyed), folds(std::move(dealt)), seed(own_seed), parts(deal_parts(folds)) {
  require(labeled_rows.count == folds.labels.size(), "there must be a row for each label");
  const Features features = survey.views.features(labeled_rows, context);
  Indices places;
  for (const Part& part : parts)
    places.insert(places.end(), part.places.begin(), part.places.end());
  anchors = {features.given.take(places), features.ranked.take(places)};
  nodes_batch.emplace(survey.views, anchors, survey.features, survey.averaging);
  labeled_batch.emplace(survey.views, anchors, features);
  sampled = some_rows(nodes().count(), std::max(kLeastSample, kSampleAClass * folds.classes),
                      Random(seed));
  if (std::ssize(sampled) < nodes().count()) {
    const auto& [given, ranked, linear] = survey.features;
    sample_batch.emplace(survey.views, anchors,
                         Features{given.take(sampled), ranked.take(sampled), linear.take(sampled)},
                         survey.has_graph() ? survey.averaging.take(sampled) : Rows{});
  }
  if (survey.has_graph()) diffusion = survey.diffusion_coordinates(folds.classes);

  const Vector mean = survey.given_mean.cast<double>();
  context.for_each(std::ssize(parts), [&](Index p) {
    Part& part = parts[p];
    const Rows given = features.given.take(part.places);
    const Rows ranked = features.ranked.take(part.places);
    part.given = cross(kRbf, given, given, context).cast<double>();
    part.ranked = cross(kRbf, ranked, ranked, context).cast<double>();
    const Vector along = row_products(given, mean, context).array() - mean.squaredNorm() / 2;
    part.dots = cross({}, given, given, context).cast<double>().colwise() - along;
    part.dots.rowwise() -= along.transpose();
    part.linear = features.linear.matrix()(part.places, Eigen::placeholders::all).cast<double>();
    if (!survey.has_graph()) return;
    const Rows averaging = labeled().averaging(context).take(part.places);
    part.diffusion = times(averaging, diffusion.matrix(), context).cast<double>();
  });
}

}  // namespace safessl
