// Kernel ridge regression on the classes' indicators, with a free bias.
//
// Classes weigh the same whatever their counts. Few labels tell little about the class ratio, so it
// is brought in later, where its weight can depend on how sure a member is.
#pragma once

#include "members/expansion.hpp"

namespace safessl {

// A sum of kernels, each first scaled to a variance of 1, and the noise that the fit allows.
struct Recipe {
  double given = 0;      // rbf on the columns as given
  double ranked = 0;     // rbf on their ranks
  double columns = 0;    // linear in the columns as given
  double graph = 0;      // diffusion on the neighbor graph
  double principal = 0;  // linear in the ranks, with each axis weighed by its variance
  double whitened = 0;   // linear with all axes evened out: of the standardized columns if they are
                         // few, else of the ranks
  double noise = 1;
};

FoldedExpansion ridge(const Recipe& recipe, const Lesson& lesson, Context& context);

}  // namespace safessl
