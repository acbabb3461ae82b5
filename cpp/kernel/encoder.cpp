#include "kernel/encoder.hpp"

#include <algorithm>
#include <bit>

namespace safessl {
namespace {

constexpr double kSparseBelow = 0.3;  // the density under which sparse products are the faster
constexpr double kLargeOffset = 4;    // mean^2 / variance; such a column is at least 80% filled
constexpr Index kBlock = 1024;        // rows that one task encodes, and between two polls

void check(const Input& input) {
  require(input.floats.empty() || input.doubles.empty(), "a matrix has one precision, not two");
  check_layout(input.count, input.columns, input.floats.size() + input.doubles.size(), input.indptr,
               input.indices);
}

// One row of the input at a time, in double.
class Reader {
 public:
  Reader(const Input& input, bool unit_rows) : input_(input), unit_rows_(unit_rows) {}

  [[nodiscard]] bool sparse() const { return !input_.indptr.empty(); }

  // The stored values of row i; if sparse, `column` tells where each belongs.
  Eigen::Map<Eigen::ArrayXd> stored(Index i) {
    begin_ = sparse() ? input_.indptr[i] : i * input_.columns;
    const Index size = sparse() ? input_.indptr[i + 1] - begin_ : input_.columns;
    if (size > values_.size()) values_.resize(2 * size);
    Eigen::Map<Eigen::ArrayXd> row(values_.data(), size);
    if (input_.doubles.empty()) {
      simd::table().widen(input_.floats.data() + begin_, size, row.data());
    } else {
      row = Eigen::ArrayXd::Map(input_.doubles.data() + begin_, size);
    }
    if (const double length = unit_rows_ ? row.matrix().stableNorm() : 0; length > 0) row /= length;
    return row;
  }

  [[nodiscard]] std::int32_t column(Index k) const { return input_.indices[begin_ + k]; }

  Eigen::Map<Eigen::ArrayXd> full(Index i) {
    Eigen::Map<Eigen::ArrayXd> row = stored(i);
    if (!sparse()) return row;
    scattered_.setZero(input_.columns);
    for (Index k = 0; k < row.size(); ++k) scattered_[column(k)] = row[k];
    return {scattered_.data(), input_.columns};
  }

 private:
  const Input& input_;
  bool unit_rows_;
  Index begin_ = 0;
  Eigen::ArrayXd values_;
  Eigen::ArrayXd scattered_;
};

class Encoding {
 public:
  Encoding(const Encoder& encoder, const Input& input) : encoder_(encoder), input_(input) {
    check(input);
    require(encoder.shift.size() == input.columns && encoder.scale.size() == input.columns,
            "X has ", input.columns, " columns, but the model takes ", encoder.shift.size());
    for (std::int32_t j = 0; j < input.columns; ++j) {
      if (encoder.shift[j] != 0) shifted_.push_back(j);
    }
  }

  [[nodiscard]] Rows rows(IndexSpan ids, Context& context) const {
    if (encoder_.sparse) return sparse_rows(ids, context);
    const Index n = std::ssize(ids);
    const Index d = input_.columns;
    const std::shared_ptr<float> values = allocate_floats(n * d);
    context.for_blocks(n, kBlock, [&](Index begin, Index end) {
      Reader reader(input_, encoder_.unit_rows);
      for (Index i = begin; i < end; ++i) write(reader.full(ids[i]), values.get() + i * d);
    });
    return Rows::dense(n, d, {values, n * d});
  }

 private:
  void write(const Eigen::Map<Eigen::ArrayXd>& row, float* out) const {
    simd::table().narrow(row.data(), encoder_.shift.data(), encoder_.scale.data(), kLargestValue,
                         row.size(), out);
  }

  [[nodiscard]] Rows sparse_rows(IndexSpan ids, Context& context) const {
    Reader reader(input_, encoder_.unit_rows);
    std::vector<std::int64_t> indptr{0};
    std::vector<std::int32_t> indices;
    std::vector<float> values;
    std::vector<std::int32_t> row_indices;
    std::vector<float> row_values;
    for (const Index i : ids) {
      if (indptr.size() % kBlock == 0) context.poll();
      if (indptr.size() == kBlock) {  // guess the final size from the rows so far, plus a quarter
        indices.reserve(indices.size() * (ids.size() / kBlock + 1) * 5 / 4);
        values.reserve(indices.capacity());
      }
      const Eigen::Map<Eigen::ArrayXd> row = reader.stored(i);
      row_indices.resize(std::max(row_indices.size(), row.size() + shifted_.size()));
      row_values.resize(row_indices.size());
      Index size = 0;
      const auto keep = [&](std::int32_t j, float value) {
        row_indices[size] = j;
        row_values[size] = value;
        size += value != 0 ? 1 : 0;
      };
      if (reader.sparse()) {
        merge_with_shifted(reader, row, keep);
      } else {
        write(row, row_values.data());
        for (std::int32_t j = 0; j < row.size(); ++j) keep(j, row_values[j]);
      }
      indices.insert(indices.end(), row_indices.begin(), row_indices.begin() + size);
      values.insert(values.end(), row_values.begin(), row_values.begin() + size);
      indptr.push_back(indptr.back() + size);
    }
    return Rows::csr(input_.columns, std::move(indptr), std::move(indices), std::move(values));
  }

  // A shifted column has a value also where the input stores none.
  void merge_with_shifted(const Reader& reader, const Eigen::Map<Eigen::ArrayXd>& row,
                          const auto& keep) const {
    const auto put = [&](std::int32_t j, double x) {
      const double value = (x - encoder_.shift[j]) * encoder_.scale[j];
      keep(j, static_cast<float>(std::clamp<double>(value, -kLargestValue, kLargestValue)));
    };
    auto next = shifted_.begin();
    for (Index k = 0; k < row.size(); ++k) {
      const std::int32_t j = reader.column(k);
      for (; next != shifted_.end() && *next <= j; ++next) {
        if (*next < j) put(*next, 0);
      }
      put(j, row[k]);
    }
    for (; next != shifted_.end(); ++next) put(*next, 0);
  }

  const Encoder& encoder_;
  const Input& input_;
  std::vector<std::int32_t> shifted_;
};

}  // namespace

Input Input::take(IndexSpan ids) const {
  check(*this);
  require(std::ranges::all_of(ids, [&](Index i) { return i >= 0 && i < count; }),
          "the rows to take must be among the ", count, " of X");
  const bool sparse = !indptr.empty();
  const auto start = [&](Index i) { return sparse ? indptr[i] : i * columns; };
  const auto gather = [&]<class T>(const SharedArray<T>& from) {
    std::vector<T> kept;
    if (!sparse && !from.empty()) kept.reserve(ids.size() * columns);
    for (const Index i : from.empty() ? IndexSpan{} : ids) {
      kept.insert(kept.end(), from.data() + start(i), from.data() + start(i + 1));
    }
    return SharedArray<T>::adopt(std::move(kept));
  };
  std::vector<std::int64_t> starts;
  if (sparse) {
    starts.push_back(0);
    for (const Index i : ids) starts.push_back(starts.back() + start(i + 1) - start(i));
  }
  return {std::ssize(ids),
          columns,
          gather(floats),
          gather(doubles),
          SharedArray<std::int64_t>::adopt(std::move(starts)),
          gather(indices)};
}

std::vector<std::uint64_t> row_hashes(const Input& input, Context& context) {
  check(input);
  constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15U;  // 2^64 / the golden ratio
  std::vector<std::uint64_t> hashes(input.count);
  context.for_blocks(input.count, kBlock, [&](Index begin, Index end) {
    Reader reader(input, false);
    for (Index i = begin; i < end; ++i) {
      const Eigen::Map<Eigen::ArrayXd> row = reader.stored(i);
      std::uint64_t sum = 0;
      for (Index k = 0; k < row.size(); ++k) {
        const auto column = static_cast<std::uint64_t>(reader.sparse() ? reader.column(k) : k);
        std::uint64_t bits = std::bit_cast<std::uint64_t>(row[k] + 0.0);  // makes -0 into 0
        bits = (bits ^ (bits >> 32U)) * (2 * column + 1) * kOdd;
        bits = (bits ^ (bits >> 29U)) * kOdd;  // or sums over different columns could agree
        sum += bits ^ (bits >> 32U);           // a zero adds nothing, whether it is stored or not
      }
      hashes[i] = sum;
    }
  });
  return hashes;
}

ColumnStatistics column_statistics(const Input& input, bool unit_rows, Context& context) {
  check(input);
  require(input.count > 0 && input.columns > 0, "X is empty");
  // Sums are taken about the first row, which removes any offset before squaring.
  Reader reader(input, unit_rows);
  const Eigen::ArrayXd origin = reader.full(0);
  Eigen::ArrayXd sum = Eigen::ArrayXd::Zero(input.columns);
  Eigen::ArrayXd squares = sum;
  Eigen::ArrayXd filled = sum;
  const auto n = static_cast<double>(input.count);
  for (Index i = 0; i < input.count; ++i) {
    if (i % kBlock == 0) context.poll();
    const Eigen::Map<Eigen::ArrayXd> row = reader.stored(i);
    if (reader.sparse()) {
      for (Index k = 0; k < row.size(); ++k) {
        if (row[k] == 0) continue;
        const Index j = reader.column(k);
        sum[j] += row[k] - origin[j];
        squares[j] += (row[k] - origin[j]) * (row[k] - origin[j]);
        ++filled[j];
      }
    } else {
      sum += row - origin;
      squares += (row - origin).square();
      filled += (row != 0).select(Eigen::ArrayXd::Ones(row.size()), 0);
    }
  }
  if (reader.sparse()) {
    sum -= (n - filled) * origin;
    squares += (n - filled) * origin.square();
  }
  require(std::isfinite(squares.sum()),
          "X holds values too large to square (over about 1e150); rescale its columns");
  return {origin + sum / n, (squares / n - (sum / n).square()).max(0), filled / n};
}

Encoder Encoder::choose(const ColumnStatistics& statistics, Vector scale, bool center) {
  const bool sparse = statistics.filled.mean() < kSparseBelow;
  Vector shift = center ? statistics.mean : Vector::Zero(scale.size());
  if (sparse) {
    shift = (shift.array().square() > kLargeOffset * statistics.variance.array()).select(shift, 0);
  }
  return {false, sparse, SharedArray<double>::adopt(std::move(shift)),
          SharedArray<double>::adopt(std::move(scale))};
}

Rows Encoder::encode(const Input& input, Context& context) const {
  return encode(input, range(0, input.count), context);
}

Rows Encoder::encode(const Input& input, IndexSpan ids, Context& context) const {
  return Encoding(*this, input).rows(ids, context);
}

void Encoder::for_blocks(const Input& input, Context& context,
                         const std::function<void(Index, const Rows&)>& visit) const {
  const Encoding encoding(*this, input);
  context.for_blocks(input.count, kBlock / 2, [&](Index begin, Index end) {
    visit(begin, encoding.rows(range(begin, end), context));
  });
}

}  // namespace safessl
