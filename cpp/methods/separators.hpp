// Pools of diverse large-margin separators: local minima of the objective in tsvm.hpp, reached from
// many starts.
//
//   sampling   The minima are clustered by their labels, and each cluster gives its lowest
//              objective. (S4VM and UMVP)
//   annealing  Simulated annealing on the members' summed objective, plus a large penalty for each
//              pair of members that agree on too many rows. (S4VM)
//
// The papers start from coin flips, at the full unlabeled cost. In many dimensions such a start
// fits its own noise and stays there, and in few the noise averages out and all starts are alike.
// Here a start is the SVM's function plus a random one, and the cost rises from a random level near
// the one at which the unlabeled rows can pull on w as hard as the labeled ones do.
// On many rows the starts run on a sample, and only the members are refined on all.
#pragma once

#include "methods/task.hpp"

namespace safessl {

enum class PoolSearch : std::uint8_t { sampling, annealing };
constexpr auto names(PoolSearch /*tag*/) { return std::array{"sampling", "annealing"}; }

struct SeparatorOptions {
  PoolSearch search = PoolSearch::sampling;
  Index n_candidates = 10;   // the most members; there may be fewer distinct minima
  Index n_starts = 100;      // descents; fewer with many classes, where each costs more
  double noise = 0.25;       // the mean size of a start's random function, beside the SVM's
  double slack = 0.75;       // how far the positive share may stray, in standard errors
  Index sample_size = 2000;  // the most rows that the starts run on
  double max_memory = KernelOptions{}.max_memory;  // for the supervised SVM of many classes
  // Class shares that may be the true ones in place of the prior. Some members get exactly these.
  std::optional<Vector> rival_shares;

  static constexpr bool kDefaults = true;
  void fields(auto&& field) {
    field("search", search);
    field("n_candidates", n_candidates);
    field("n_starts", n_starts);
    field("noise", noise);
    field("slack", slack);
    field("sample_size", sample_size);
    field("max_memory", max_memory);
    field("rival_shares", rival_shares);
  }
};

// Members come in order of rising objective, those of the rival shares last. With k > 2 classes,
// member m is outputs m * k to m * k + k - 1: one for each class against the rest, all fitted to
// one labeling.
Fitted fit_separators(const Backing& backing, const Targets& targets, const SeparatorOptions& pool,
                      const MethodOptions& options, Context& context);

}  // namespace safessl
