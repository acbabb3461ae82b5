// A model of how the labeled rows were selected, estimated from the rows themselves.
//
// Each hypothesis predicts how far the held-out rows' mean features are from the unlabeled rows'.
// The features are the class probabilities, the rank of the margin, and the leading principal
// coordinates. Their means are approximately normal, which gives each hypothesis a likelihood.
//
//   hypothesis    may differ by more than sampling error    valid correction
//   at random     nothing                                   none
//   by class      what another class prior explains         label shift (Saerens et al., 2002)
//   by margin     the rank of the margin                    importance weights
//   by location   the principal coordinates                 importance weights
//   by score      the class probabilities                   none
//
// The last three are selection by features, which preserves p(y | x), so the probabilities need no
// shift. Labels that were selected by class and also by margin or location count as the latter.
#pragma once

#include "pool/softmax.hpp"

namespace safessl {

struct SelectionSample {
  Logits probabilities;         // rows x classes, calibrated on the labeled rows
  Eigen::ArrayXXd coordinates;  // rows x any number of principal axes
};

struct SelectionModel {
  // Posterior probabilities. Selection at random has the remainder.
  double by_class = 0;
  double by_margin = 0;
  double by_location = 0;
  double by_score = 0;
  double margin_shift = 0;    // of the held-out rows, in standard deviations; negative if harder
  double location_shift = 0;  // the posterior mean of their squared distance, in the same units
  Vector class_prior;         // the posterior mean of the unlabeled rows' class fractions
  Vector shift;               // the logit adjustment under the posterior
  Vector by_class_shift;      // the logit adjustment if the selection was by class
  Vector importance_weights;  // 1 / selection probability of each held-out row; their mean is 1

  [[nodiscard]] double by_features() const { return by_margin + by_location + by_score; }

  void fields(auto&& field) {
    field("by_class", by_class);
    field("by_margin", by_margin);
    field("by_location", by_location);
    field("by_score", by_score);
    field("margin_shift", margin_shift);
    field("location_shift", location_shift);
    field("class_prior", class_prior);
    field("shift", shift);
    field("by_class_shift", by_class_shift);
    field("importance_weights", importance_weights);
  }
};

// Returns the model of a random selection of `label_counts`, with `held_out_count` held-out rows.
SelectionModel make_random_selection(const Vector& label_counts, Index held_out_count);

// Returns the posterior for `held_out` rows with `labels`. `label_counts` has all labels of each
// class, and both samples' probabilities are under `calibration_prior`.
SelectionModel fit_selection_model(const SelectionSample& held_out, const Labels& labels,
                                   const SelectionSample& unlabeled, const Vector& label_counts,
                                   const Vector& calibration_prior);

}  // namespace safessl
