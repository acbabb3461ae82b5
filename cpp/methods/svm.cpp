#include "methods/svm.hpp"

#include <algorithm>

namespace safessl {
namespace {

// Consecutive classes, [begin, end).
struct Group {
  Index begin = 0;
  Index end = 0;
};

// The pairs whose first class is in one group and whose second is in the other.
struct Batch {
  Group firsts;
  Group seconds;

  void for_pairs(const auto& visit) const {
    for (Index first = firsts.begin; first < firsts.end; ++first) {
      for (Index second = std::max(seconds.begin, first + 1); second < seconds.end; ++second)
        visit(first, second);
    }
  }
};

// Preparing a kernel for a pair of small classes costs far more than solving it. So small classes
// are grouped, as many as lets two groups share one Gram matrix.
std::vector<Batch> make_batches(const std::vector<Indices>& class_rows) {
  const Index classes = std::ssize(class_rows);
  std::vector<Group> groups;
  Index rows = 0;
  for (Index c = 0; c < classes; ++c) {
    rows += std::ssize(class_rows[c]);
    if (c == 0 || classes == 2 || rows > kWholeGram / 2) {
      groups.push_back({c, c});
      rows = std::ssize(class_rows[c]);
    }
    ++groups.back().end;
  }
  std::vector<Batch> batches;
  for (auto a = groups.begin(); a != groups.end(); ++a) {
    for (auto b = a->end - a->begin > 1 ? a : a + 1; b != groups.end(); ++b)
      batches.push_back({*a, *b});
  }
  return batches;
}

// The result grows with classes x rows, whatever the kernel takes.
void require_room_for_pairs(Index classes, Index rows, const KernelOptions& kernel) {
  // In floats, while the result is built and handed over.
  constexpr Index kEachCoef = 4;
  constexpr Index kEachPair = 12;
  constexpr Index kNegligible = Index{1} << 24U;
  const Index floats = kEachCoef * (classes - 1) * rows + kEachPair * count_pairs(classes);
  require(floats <= std::max(kernel.max_floats(), kNegligible), "an SVM for each pair of ", classes,
          " classes, on ", rows, " labeled rows, would take about ", mebibytes(floats),
          " MiB, over max_memory=", kernel.max_memory,
          "; raise max_memory, or check that y holds classes and not ids or amounts");
}

class PairFitter {
 public:
  PairFitter(const Space& space, const Targets& targets, const KernelOptions& kernel,
             const SolverOptions& options, Context& context)
      : space_(space),
        targets_(targets),
        kernel_(kernel),
        options_(options),
        context_(context),
        classes_(targets.prior.size()),
        class_rows_(classes_),
        column_(space.rows.count) {
    for (Index i = 0; i < space.rows.count; ++i) {
      if (targets.labels[i] != kUnlabeled) class_rows_[targets.labels[i]].push_back(i);
    }
    Index labeled = 0;
    for (const Indices& rows : class_rows_) {
      for (const Index i : rows) column_[i] = labeled++;
    }
    require_room_for_pairs(classes_, labeled, kernel);
    const Index pairs = count_pairs(classes_);
    coef_.setZero(classes_ - 1, labeled);
    intercept_.setZero(pairs);
    result_.objectives.setZero(pairs);
    result_.violations.setZero(pairs);
    result_.iterations.setZero(pairs);
  }

  FittedSvm run() {
    const std::vector<Batch> batches = make_batches(class_rows_);
    kernel_.max_memory /=
        static_cast<double>(std::min<Index>(std::ssize(batches), context_.threads()));
    std::vector<BackingKind> kinds(batches.size());
    context_.for_each(std::ssize(batches), [&](Index b) { kinds[b] = fit_batch(batches[b]); });
    result_.backing = std::ranges::max(kinds);
    result_.gamma = space_.gamma;
    if (!(result_.violations.array() < options_.tol).all())
      result_.status = Status::iteration_limit;
    keep_support();
    if (classes_ == 2) {
      // In X's order the signs mix, which keeps the model's float32 sums small.
      Matrix coef = Matrix::Zero(1, space_.rows.count);
      coef(Eigen::placeholders::all, result_.support) = result_.dual_coef;
      result_.model = space_.model(coef, std::move(intercept_));
    } else {
      result_.model = PairwiseModel::make(space_.take(result_.support), result_.n_support,
                                          result_.dual_coef, std::move(intercept_));
    }
    return std::move(result_);
  }

 private:
  // The rows of the batch's classes, in their order in X.
  [[nodiscard]] Indices rows_of(const Batch& batch) const {
    Indices rows;
    const auto add = [&](Index begin, Index end) {
      for (Index c = begin; c < end; ++c)
        rows.insert(rows.end(), class_rows_[c].begin(), class_rows_[c].end());
    };
    add(batch.firsts.begin, batch.firsts.end);
    add(std::max(batch.firsts.end, batch.seconds.begin), batch.seconds.end);
    std::ranges::sort(rows);
    return rows;
  }

  [[nodiscard]] Space space_of(const Indices& rows) const {
    return std::ssize(rows) == space_.rows.count ? space_ : space_.take(rows);
  }

  // Fills `losses` for a pair's rows. The solver's positive class is the second.
  void set_losses(const Indices& rows, Index second, std::vector<Loss>& losses) const {
    losses.clear();
    for (const Index i : rows)
      losses.push_back(hinge(targets_.labels[i] == second ? 1 : -1, targets_.costs[i]));
  }

  BackingKind fit_batch(const Batch& batch) {
    const Indices rows = rows_of(batch);
    if (classes_ > 2 && std::ssize(rows) <= kWholeGram) {
      const std::unique_ptr<Backing> shared = gram_backing(space_of(rows), context_);
      if (shared->stored()) {
        fit_together(batch, rows, *shared);
        return shared->kind();
      }
    }
    BackingKind kind = BackingKind::gram;
    batch.for_pairs(
        [&](Index first, Index second) { kind = std::max(kind, fit_alone(first, second)); });
    return kind;
  }

  BackingKind fit_alone(Index first, Index second) {
    const Indices rows = rows_of({{first, first + 1}, {second, second + 1}});
    if (rows.empty()) return BackingKind::gram;  // a fold may lack both classes
    const std::unique_ptr<Backing> backing = exact_backing(space_of(rows), kernel_, context_);
    Problem problem{backing.get(), {}, {}};
    set_losses(rows, second, problem.losses);
    record(first, second, rows, solve(problem, options_, context_));
    return backing->kind();
  }

  // `shared` is the kernel of `batch_rows`.
  void fit_together(const Batch& batch, const Indices& batch_rows, const Backing& shared) {
    std::vector<Indices> places(classes_);  // of each class's rows among `batch_rows`
    for (Index k = 0; k < std::ssize(batch_rows); ++k)
      places[targets_.labels[batch_rows[k]]].push_back(k);
    SmallSolver solver;
    Problem problem{&shared, {}, {}};
    Indices ids;
    Indices rows;
    batch.for_pairs([&](Index first, Index second) {
      ids.assign(places[first].begin(), places[first].end());
      ids.insert(ids.end(), places[second].begin(), places[second].end());
      if (ids.empty()) return;
      rows.clear();
      for (const Index k : ids) rows.push_back(batch_rows[k]);
      set_losses(rows, second, problem.losses);
      record(first, second, rows, solver.solve(problem, ids, options_, context_));
    });
  }

  // No two pairs write the same entry.
  void record(Index first, Index second, const Indices& rows, const Solution& solution) {
    const double sign = classes_ == 2 ? 1 : -1;
    for (Index k = 0; k < std::ssize(rows); ++k) {
      if (solution.coef[k] == 0) continue;
      const Index own = targets_.labels[rows[k]];
      coef_(coef_row(own, first + second - own), column_[rows[k]]) = sign * solution.coef[k];
    }
    const Index pair = pair_number(first, second, classes_);
    intercept_[pair] = sign * solution.bias;
    result_.objectives[pair] = solution.diagnostics.objective;
    result_.violations[pair] = solution.diagnostics.violation;
    result_.iterations[pair] = solution.diagnostics.iterations;
  }

  void keep_support() {
    Eigen::RowVectorXd used = Eigen::RowVectorXd::Zero(coef_.cols());
    for (const auto& row : coef_.rowwise()) used += row.cwiseAbs();
    Indices columns;
    result_.n_support.resize(classes_);
    for (Index c = 0; c < classes_; ++c) {
      for (const Index i : class_rows_[c]) {
        if (used[column_[i]] == 0) continue;
        result_.support.push_back(i);
        columns.push_back(column_[i]);
        ++result_.n_support[c];
      }
    }
    if (std::ssize(columns) < coef_.cols())
      coef_ = Matrix(coef_(Eigen::placeholders::all, columns));
    result_.dual_coef = std::move(coef_);
  }

  const Space& space_;
  const Targets& targets_;
  KernelOptions kernel_;
  const SolverOptions& options_;
  Context& context_;
  Index classes_;
  std::vector<Indices> class_rows_;
  Indices column_;  // of each labeled row in coef_
  Matrix coef_;     // in LIBSVM's layout, with a column for every labeled row
  Vector intercept_;
  FittedSvm result_;
};

}  // namespace

FittedSvm fit_svm(const Space& space, const Targets& targets, const KernelOptions& kernel,
                  const SolverOptions& options, Context& context) {
  return PairFitter(space, targets, kernel, options, context).run();
}

}  // namespace safessl
