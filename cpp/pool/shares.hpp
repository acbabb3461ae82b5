// Each class's share of the unlabeled rows, which the labeled rows need not reflect.
//
// Expectation maximization (Saerens, Latinne and Decaestecker, 2002) finds the shares under which a
// model's probabilities best explain the unlabeled rows. It follows any flaw of the model, so each
// round is drawn back toward the labeled ratio: fully, unless the unlabeled rows' mean
// probabilities differ from the held-out labeled rows' by more than chance would have them.
#pragma once

#include "pool/goal.hpp"

namespace safessl {

// The least weight of the assumed prior in an EM step. It keeps a class that overlaps others from
// vanishing.
inline constexpr double kMinPriorShrinkage = 0.025;

// For each class, the moments of its probability over the held-out rows.
struct ProbabilityMoments {
  Eigen::ArrayXd ratio;     // the fraction of the rows that have this label
  Eigen::ArrayXd mean;      // over all rows
  Eigen::ArrayXd own_mean;  // over the rows that have this label
  Eigen::ArrayXd within;    // the variance among rows with the same label
  Eigen::ArrayXd between;   // the variance of the labels' means
};

ProbabilityMoments compute_moments(const Logits& held_out, const Labels& labels);

// Returns the EM estimate of the prior of the `unlabeled` rows, whose probabilities are under the
// prior `assumed`. Each step is averaged with `assumed`, which gets the weight `shrinkage`.
Vector maximize_prior_likelihood(const Logits& unlabeled, const Vector& assumed, double shrinkage);

// The mean over the classes of the squared difference, in standard errors, between the unlabeled
// and the held-out rows' mean outputs. It is about 1 by chance.
struct Surprise {
  double found = 0;
  double tolerated = 1;  // the labeled ratio stands up to this
};

// Takes the standard errors from the held-out rows, whose classes are `labels`. `counts` are of all
// labels. With fewer than `enough_labels` a class those rows misjudge their own spread, and more is
// tolerated.
Surprise held_out_surprise(const Logits& unlabeled, const Logits& held_out, const Labels& labels,
                           const Vector& counts, double enough_labels = 15);

// Takes them from the unlabeled rows, as if the held-out ones were a random draw of those. A draw
// from skewed classes varies little, so this is quick to notice labels that were chosen more
// evenly, and slow to blame a lopsided draw from even classes.
double draw_surprise(const Logits& unlabeled, const Logits& held_out);

// The probabilities, rows x classes, are under the class ratio `assumed`.
Vector estimate_shares(const Logits& unlabeled, const Vector& assumed, const Surprise& surprise);

}  // namespace safessl
