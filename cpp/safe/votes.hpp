// Rows merged by how the pool votes on them, so that the work depends on patterns and not on rows.
#pragma once

#include <span>

#include "kernel/rows.hpp"

namespace safessl {

// One row a voter, one column a row of the data; each entry is a class, from 0.
using Votes = Eigen::Ref<const MatrixI>;

inline std::span<const int> row_of(const MatrixI& votes, Index i) {
  return {votes.row(i).data(), static_cast<std::size_t>(votes.cols())};
}

// The distinct columns of a Votes, in lexicographic order, so that row order changes nothing.
class Patterns {
 public:
  explicit Patterns(const Votes& votes);

  [[nodiscard]] Index count() const { return votes_.rows(); }
  [[nodiscard]] Index voters() const { return votes_.cols(); }
  [[nodiscard]] std::span<const int> votes(Index p) const { return row_of(votes_, p); }
  [[nodiscard]] const Vector& sizes() const { return sizes_; }
  [[nodiscard]] const Indices& of_row() const { return of_row_; }
  [[nodiscard]] std::span<const Index> rows(Index p) const {
    return std::span(rows_).subspan(first_row_[p], first_row_[p + 1] - first_row_[p]);
  }
  // The votes of the chosen patterns, one pattern a row.
  [[nodiscard]] MatrixI votes_of(const Indices& chosen) const {
    return votes_(chosen, Eigen::placeholders::all);
  }

 private:
  MatrixI votes_;
  Vector sizes_;
  Indices of_row_;
  Indices rows_;
  Indices first_row_;
};

// A list of sets of voters: a 0/1 matrix A with one set a row. Eight voters share a byte, and the
// products below take one look-up a byte, among the sums for its 256 values.
class VoterSets {
 public:
  struct Amount {
    Index set;
    double amount;
  };

  explicit VoterSets(Index voters) : voters_(voters), width_((voters + kBits - 1) / kBits) {}

  // Appends the set of those who vote for `label`.
  void add(std::span<const int> votes, int label);
  void add_to_last(Index voter);

  [[nodiscard]] Index count() const { return std::ssize(bytes_) / width_; }
  [[nodiscard]] Vector members(Index set) const;            // a row of A
  [[nodiscard]] Vector weigh(const Vector& weights) const;  // A weights
  [[nodiscard]] Vector tally(const Vector& amounts) const;  // A' amounts
  // The same when only the listed sets have an amount.
  [[nodiscard]] Vector tally(std::span<const Amount> amounts) const;

 private:
  static constexpr Index kBits = 8;
  static constexpr Index kByteValues = 256;

  // `sums` has a row for each byte of a set, and the amount under each of that byte's values.
  void add_amount(Amount each, Matrix& sums) const {
    for (Index byte = 0; byte < width_; ++byte) {
      sums(byte, bytes_[each.set * width_ + byte]) += each.amount;
    }
  }
  [[nodiscard]] Vector sum_by_voter(Matrix sums) const;

  Index voters_;
  Index width_;
  std::vector<std::uint8_t> bytes_;
};

}  // namespace safessl
