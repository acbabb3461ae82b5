#include "data/terms.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>
#include <utility>

namespace safessl {
namespace {

using Hash = std::uint32_t;  // never 0
using Letter = std::uint32_t;
using Text = std::span<const Letter>;

constexpr Index kLongestRun = 5;
constexpr Index kBlock = 512;               // texts a task
constexpr Letter kFirstIdeograph = 0x2E80;  // from here on, one letter may be a whole word
constexpr std::uint64_t kEmpty = 0x243F6A8885A308D3;  // the hash's state before any letter

std::uint64_t absorb(std::uint64_t state, std::uint64_t value) {
  state = (state ^ value) * 0x9E3779B97F4A7C15;
  return state ^ (state >> 32);
}

Hash word_hash(std::uint64_t state) { return std::max(static_cast<Hash>(state) & ~1U, 2U); }
Hash run_hash(std::uint64_t state) { return static_cast<Hash>(state) | 1U; }
bool is_run(Hash hash) { return (hash & 1U) != 0; }

bool is_space(Letter letter) { return letter <= ' '; }

// Past ASCII, all but the blocks of punctuation count as letters.
bool is_in_word(Letter letter) {
  const auto within = [=](Letter first, Letter last) { return first <= letter && letter <= last; };
  if (letter < 0xC0) {
    return within('a', 'z') || within('A', 'Z') || within('0', '9') || letter == '_';
  }
  return !within(0x2000, 0x206F) && !within(0x3000, 0x3003);
}

// Calls `visit` with each stretch of `text` whose letters all `belong`.
void for_stretches(Text text, auto belong, auto visit) {
  for (auto begin = text.begin(); begin != text.end();) {
    begin = std::find_if(begin, text.end(), belong);
    const auto end = std::find_if_not(begin, text.end(), belong);
    if (begin != end) visit(Text(begin, end));
    begin = end;
  }
}

// Replaces `terms` with those of `text`, repeats included. `single_words` is how many of them, at
// the front, are words.
void cut_terms(Text text, std::vector<Hash>& terms, Index& single_words) {
  terms.clear();
  for_stretches(text, is_in_word, [&](Text word) {
    std::uint64_t state = kEmpty;
    for (const Letter letter : word) state = absorb(state, letter);
    terms.push_back(word_hash(state));
  });
  single_words = std::ssize(terms);
  for (Index k = 1; k < single_words; ++k) {
    terms.push_back(word_hash(absorb(absorb(~kEmpty, terms[k - 1]), terms[k])));
  }
  for_stretches(text, std::not_fn(is_space), [&](Text piece) {
    const Index size = std::ssize(piece) + 2;
    const auto at = [&](Index k) -> Letter { return k == 0 || k == size - 1 ? ' ' : piece[k - 1]; };
    for (Index first = 0; first + 1 < size; ++first) {
      std::uint64_t state = absorb(kEmpty, at(first));
      if (at(first) >= kFirstIdeograph) terms.push_back(run_hash(state));
      for (Index k = first + 1; k < std::min(first + kLongestRun, size); ++k) {
        state = absorb(state, at(k));
        terms.push_back(run_hash(state));
      }
    }
  });
}

Text text_at(const Texts& texts, Index i) {
  const Index begin = texts.starts[i];
  const Index end = texts.starts[i + 1];
  require(0 <= begin && begin <= end && end <= texts.letters.size(), "texts: starts do not rise");
  return {texts.letters.data() + begin, texts.letters.data() + end};
}

// Numbers hashes in the order of their arrival. Open addressing, at most a quarter full.
class Numbering {
 public:
  // The number of `hash`, or -1.
  [[nodiscard]] int find(Hash hash) const { return slots_[place(hash)].number; }

  int add(Hash hash) {
    Slot& slot = slots_[place(hash)];
    if (slot.number >= 0) return slot.number;
    slot = {hash, size_++};
    if (Index{4} * size_ > std::ssize(slots_)) {
      const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
      for (const Slot& each : old) {
        if (each.number >= 0) slots_[place(each.hash)] = each;
      }
    }
    return size_ - 1;
  }

 private:
  struct Slot {
    Hash hash = 0;
    int number = -1;
  };

  [[nodiscard]] std::size_t place(Hash hash) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t at = (hash >> 1) & mask;
    while (slots_[at].hash != hash && slots_[at].number >= 0) at = (at + 1) & mask;
    return at;
  }

  std::vector<Slot> slots_ = std::vector<Slot>(1024);
  int size_ = 0;
};

// Counts columns and gives them back in rising order. Two levels of bits say which were counted,
// which is several times faster than sorting each row.
class ColumnCounts {
 public:
  explicit ColumnCounts(Index columns)
      : counts_(columns), fine_(columns / 64 + 1), coarse_(columns / 4096 + 1) {}

  void add(int column) {
    ++counts_[column];
    fine_[column / 64] |= std::uint64_t{1} << (column % 64);
    coarse_[column / 4096] |= std::uint64_t{1} << (column / 64 % 64);
  }

  // Calls visit(column, count), and empties the counts.
  void drain(auto visit) {
    for (int top = 0; top < std::ssize(coarse_); ++top) {
      for (auto& outer = coarse_[top]; outer != 0; outer &= outer - 1) {
        const int middle = 64 * top + std::countr_zero(outer);
        for (auto& inner = fine_[middle]; inner != 0; inner &= inner - 1) {
          const int column = 64 * middle + std::countr_zero(inner);
          visit(column, std::exchange(counts_[column], 0));
        }
      }
    }
  }

 private:
  std::vector<int> counts_;
  std::vector<std::uint64_t> fine_;
  std::vector<std::uint64_t> coarse_;
};

struct Entry {
  std::int32_t column;
  float value;
};

void give_unit_length(std::span<Entry> row, const Vocabulary& vocabulary) {
  const auto kind = [&](const Entry& entry) { return is_run(vocabulary.hashes[entry.column]); };
  std::array<double, 2> squares{};
  for (const Entry& entry : row) squares[kind(entry)] += entry.value * entry.value;
  const double kinds = squares[0] > 0 && squares[1] > 0 ? 2 : 1;
  const std::array factors{static_cast<float>(1 / std::sqrt(kinds * squares[0])),
                           static_cast<float>(1 / std::sqrt(kinds * squares[1]))};
  for (Entry& entry : row) entry.value *= factors[kind(entry)];
}

}  // namespace

Vocabulary learn_vocabulary(const Texts& texts, Index limit, Context& context) {
  struct Term {
    Hash hash;
    int texts = 0;
    int last_text = -1;
    bool is_word = false;
  };
  std::vector<Term> seen;
  Numbering numbering;
  std::vector<Hash> terms;
  Index single_words = 0;
  for (int i = 0; i < texts.count(); ++i) {
    if (i % kBlock == 0) context.poll();
    cut_terms(text_at(texts, i), terms, single_words);
    for (Index k = 0; k < std::ssize(terms); ++k) {
      const int number = numbering.add(terms[k]);
      if (number == std::ssize(seen)) seen.push_back({.hash = terms[k]});
      Term& term = seen[number];
      term.texts += static_cast<int>(std::exchange(term.last_text, i) != i);
      term.is_word |= k < single_words;
    }
  }
  std::erase_if(seen, [](const Term& term) { return term.texts < 2 && !term.is_word; });
  std::ranges::sort(seen, {}, [](const Term& term) { return std::pair(-term.texts, term.hash); });

  std::vector<Hash> hashes;
  std::vector<float> idf;
  for (Index k = 0; k < std::min(limit, std::ssize(seen)); ++k) {
    hashes.push_back(seen[k].hash);
    const double rarity = static_cast<double>(1 + texts.count()) / (1 + seen[k].texts);
    idf.push_back(static_cast<float>(1 + std::log(rarity)));
  }
  return {SharedArray<Hash>::adopt(std::move(hashes)), SharedArray<float>::adopt(std::move(idf))};
}

TermRows weigh_terms(const Vocabulary& vocabulary, const Texts& texts, Context& context) {
  const Index columns = vocabulary.hashes.size();
  require(vocabulary.idf.size() == columns, "the model is damaged: its hashes and idf differ");
  require(texts.count() >= 0, "texts: starts is empty");
  Numbering numbering;
  for (Index j = 0; j < columns; ++j) numbering.add(vocabulary.hashes[j]);

  std::vector<std::vector<Entry>> blocks((texts.count() + kBlock - 1) / kBlock);
  std::vector<std::int64_t> indptr(texts.count() + 1, 0);
  context.for_blocks(texts.count(), kBlock, [&](Index begin, Index end) {
    std::vector<Entry> entries;
    std::vector<Hash> terms;
    Index single_words = 0;
    ColumnCounts counts(columns);
    for (Index i = begin; i < end; ++i) {
      cut_terms(text_at(texts, i), terms, single_words);
      for (const Hash term : terms) {
        if (const int column = numbering.find(term); column >= 0) counts.add(column);
      }
      const std::size_t first = entries.size();
      counts.drain([&](int column, int count) {
        const float frequency = count == 1 ? 1 : 1 + std::log(static_cast<float>(count));
        entries.push_back({column, frequency * vocabulary.idf[column]});
      });
      give_unit_length(std::span(entries).subspan(first), vocabulary);
      indptr[i + 1] = static_cast<std::int64_t>(entries.size() - first);
    }
    blocks[begin / kBlock] = std::move(entries);
  });

  std::partial_sum(indptr.begin(), indptr.end(), indptr.begin());
  std::vector<float> values;
  std::vector<std::int32_t> indices;
  values.reserve(indptr.back());
  indices.reserve(indptr.back());
  for (std::vector<Entry>& block : blocks) {
    for (const Entry& entry : std::exchange(block, {})) {
      values.push_back(entry.value);
      indices.push_back(entry.column);
    }
  }
  return {SharedArray<float>::adopt(std::move(values)),
          SharedArray<std::int32_t>::adopt(std::move(indices)),
          SharedArray<std::int64_t>::adopt(std::move(indptr))};
}

}  // namespace safessl
