// Seeded random numbers that are the same with every standard library.
#pragma once

#include <cstdint>
#include <utility>

#include "common/types.hpp"

namespace safessl {

// The SplitMix64 sequence. Give each restart its own `stream`.
class Random {
 public:
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0) : state_(seed) {
    state_ = next() + stream;
    state_ = next();
  }

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31U);
  }

  double uniform() { return static_cast<double>(next() >> 11U) * 0x1p-53; }  // in [0, 1)

  Index below(Index bound) { return static_cast<Index>(uniform() * static_cast<double>(bound)); }

  void shuffle(Indices& items) {
    for (Index i = std::ssize(items); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }

 private:
  std::uint64_t state_;
};

}  // namespace safessl
