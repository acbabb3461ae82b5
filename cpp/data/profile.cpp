#include "data/profile.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace safessl {
namespace {

// In typical deviations. That is 6.7 standard deviations of a Gaussian, which it thus leaves whole.
constexpr double kFarthest = 10;
constexpr Index kBand = 8;  // dense columns that are gathered in one pass over the rows

using Cells = std::vector<double>;

double value_at_rank(Cells& cells, Index rank) {
  std::nth_element(cells.begin(), cells.begin() + rank, cells.end());
  return cells[rank];
}

// Fills in column j, which holds `cells` and, up to `count` rows, zeros. Uses up `cells`.
void profile_column(Cells& cells, Index count, Index j, Profile& profile) {
  const auto gaps =
      static_cast<Index>(std::erase_if(cells, [](double x) { return std::isnan(x); }));
  profile.gaps[j] = static_cast<double>(gaps);
  if (cells.empty()) return;

  const Index zeros = count - gaps - std::ssize(cells);
  const Index middle = (count - gaps - 1) / 2;
  const Index negative = std::ranges::count_if(cells, [](double x) { return x < 0; });
  double median = 0;
  if (middle < negative) {
    median = value_at_rank(cells, middle);
  } else if (middle >= negative + zeros) {
    median = value_at_rank(cells, middle - zeros);
  }
  profile.median[j] = median;

  if (median != 0) cells.resize(cells.size() + zeros, 0.0);
  std::erase(cells, median);
  if (cells.empty()) return;
  for (double& x : cells) x = std::abs(x - median);
  const double typical = value_at_rank(cells, (std::ssize(cells) - 1) / 2);
  double squares = 0;
  for (const double x : cells) squares += std::pow(std::min(x / typical, kFarthest), 2);
  profile.typical[j] = typical;
  profile.reach[j] = std::ranges::max(cells);
  profile.deviating[j] = static_cast<double>(cells.size());
  profile.spread[j] = typical * std::sqrt(squares / profile.deviating[j]);
}

template <class T>
void profile_dense(const Input& input, const SharedArray<T>& values, Profile& profile,
                   Context& context) {
  require(values.size() == input.count * input.columns, "X's values do not fit its shape");
  context.for_blocks(input.columns, kBand, [&](Index begin, Index end) {
    std::vector<Cells> band(end - begin, Cells(input.count + 1));
    std::array<Index, kBand> filled{};
    for (Index i = 0; i < input.count; ++i) {
      for (Index k = 0; k < end - begin; ++k) {
        const double x = values[i * input.columns + begin + k];
        band[k][filled[k]] = x;
        filled[k] += static_cast<Index>(x != 0);
      }
    }
    for (Index k = 0; k < end - begin; ++k) {
      band[k].resize(filled[k]);
      profile_column(band[k], input.count, begin + k, profile);
    }
  });
}

template <class T>
void profile_sparse(const Input& input, const SharedArray<T>& values, Profile& profile,
                    Context& context) {
  require(values.size() == input.indices.size(), "X's values do not fit its indices");
  Indices starts(input.columns + 1, 0);
  for (Index k = 0; k < values.size(); ++k) {
    const Index j = input.indices[k];
    require(j >= 0 && j < input.columns, "X has a column index outside its shape");
    starts[j + 1] += static_cast<Index>(values[k] != 0);
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<T> by_column(starts.back());
  Indices next = starts;
  for (Index k = 0; k < values.size(); ++k) {
    if (values[k] != 0) by_column[next[input.indices[k]]++] = values[k];
  }
  context.for_blocks(input.columns, 256, [&](Index begin, Index end) {
    Cells cells;
    for (Index j = begin; j < end; ++j) {
      cells.assign(by_column.begin() + starts[j], by_column.begin() + starts[j + 1]);
      profile_column(cells, input.count, j, profile);
    }
  });
}

}  // namespace

Profile profile_columns(const Input& input, Context& context) {
  const Vector zeros = Vector::Zero(input.columns);
  Profile profile{zeros, zeros, zeros, zeros, zeros, zeros};
  const auto fill = [&](const auto& values) {
    if (input.indptr.empty()) {
      profile_dense(input, values, profile, context);
    } else {
      profile_sparse(input, values, profile, context);
    }
  };
  if (input.doubles.empty()) {
    fill(input.floats);
  } else {
    fill(input.doubles);
  }
  return profile;
}

}  // namespace safessl
