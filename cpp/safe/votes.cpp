#include "safe/votes.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <string_view>
#include <unordered_map>

namespace safessl {

Patterns::Patterns(const Votes& votes) : of_row_(votes.cols()), rows_(votes.cols()) {
  require(votes.rows() > 0, "votes has no voter");
  require(votes.size() == 0 || votes.minCoeff() >= 0, "votes must be classes counted from 0");
  const MatrixI by_row = votes.transpose();
  std::unordered_map<std::string_view, Index> seen;
  Indices examples;
  for (Index i = 0; i < by_row.rows(); ++i) {
    const std::span<const int> row = row_of(by_row, i);
    const std::string_view key(reinterpret_cast<const char*>(row.data()), row.size_bytes());
    const auto [entry, is_new] = seen.try_emplace(key, std::ssize(examples));
    if (is_new) examples.push_back(i);
    of_row_[i] = entry->second;
  }

  std::ranges::sort(examples, [&](Index i, Index j) {
    return std::ranges::lexicographical_compare(row_of(by_row, i), row_of(by_row, j));
  });
  votes_ = by_row(examples, Eigen::placeholders::all);
  Indices place(count());
  for (Index p = 0; p < count(); ++p) place[of_row_[examples[p]]] = p;

  first_row_.assign(count() + 1, 0);
  for (Index& p : of_row_) {
    p = place[p];
    ++first_row_[p];
  }
  sizes_ = Eigen::Map<Eigen::VectorX<Index>>(first_row_.data(), count()).cast<double>();
  std::partial_sum(first_row_.begin(), first_row_.end(), first_row_.begin());
  for (Index i = by_row.rows() - 1; i >= 0; --i) rows_[--first_row_[of_row_[i]]] = i;
}

void VoterSets::add(std::span<const int> votes, int label) {
  bytes_.resize(bytes_.size() + width_);
  for (Index voter = 0; voter < std::ssize(votes); ++voter) {
    if (votes[voter] == label) add_to_last(voter);
  }
}

void VoterSets::add_to_last(Index voter) {
  bytes_[bytes_.size() - width_ + voter / kBits] |= 1U << static_cast<unsigned>(voter % kBits);
}

Vector VoterSets::members(Index set) const {
  return Vector::NullaryExpr(voters_, [&](Index voter) {
    const unsigned byte = bytes_[set * width_ + voter / kBits];
    return static_cast<double>((byte >> static_cast<unsigned>(voter % kBits)) & 1U);
  });
}

Vector VoterSets::weigh(const Vector& weights) const {
  const Index sets = count();
  Vector result = Vector::Zero(sets);
  std::array<double, kByteValues> sums{};
  for (Index byte = 0; byte < width_; ++byte) {
    const unsigned values = 1U << static_cast<unsigned>(std::min(kBits, voters_ - byte * kBits));
    for (unsigned bits = 1; bits < values; ++bits) {
      sums[bits] = sums[bits & (bits - 1)] + weights[byte * kBits + std::countr_zero(bits)];
    }
    for (Index set = 0; set < sets; ++set) result[set] += sums[bytes_[set * width_ + byte]];
  }
  return result;
}

Vector VoterSets::tally(const Vector& amounts) const {
  Matrix sums = Matrix::Zero(width_, kByteValues);
  for (Index set = 0; set < amounts.size(); ++set) add_amount({set, amounts[set]}, sums);
  return sum_by_voter(std::move(sums));
}

Vector VoterSets::tally(std::span<const Amount> amounts) const {
  Matrix sums = Matrix::Zero(width_, kByteValues);
  for (const Amount& each : amounts) add_amount(each, sums);
  return sum_by_voter(std::move(sums));
}

Vector VoterSets::sum_by_voter(Matrix sums) const {
  Vector result(width_ * kBits);
  for (Index byte = 0; byte < width_; ++byte) {
    // The upper half of the values has the top bit set. Adding it to the lower half drops that bit.
    for (Index bit = kBits - 1, half = kByteValues / 2; bit >= 0; --bit, half /= 2) {
      result[byte * kBits + bit] = sums.row(byte).segment(half, half).sum();
      sums.row(byte).head(half) += sums.row(byte).segment(half, half);
    }
  }
  return result.head(voters_);
}

}  // namespace safessl
