// Texts as tf-idf rows. The terms of a text are its words, its pairs of neighboring words, and the
// runs of 2 to 5 letters in each piece between spaces, with a space added at both ends.
//
// A term is known by a 32-bit hash, whose lowest bit is 1 for a run of letters. Saved vocabularies
// hold those hashes, so the way that terms are cut and hashed must never change.
#pragma once

#include "common/context.hpp"
#include "common/shared_array.hpp"

namespace safessl {

struct Texts {
  SharedArray<std::uint32_t> letters;  // the code points of all texts, one text after another
  SharedArray<std::int64_t> starts;    // of each text, and then the end of the last

  [[nodiscard]] Index count() const { return starts.size() - 1; }

  void fields(auto&& field) {
    field("letters", letters);
    field("starts", starts);
  }
};

struct Vocabulary {
  SharedArray<std::uint32_t> hashes;  // one a column
  SharedArray<float> idf;             // 1 + log((1 + texts) / (1 + texts with the term))

  void fields(auto&& field) {
    field("hashes", hashes);
    field("idf", idf);
  }
};

// CSR, with rising indices in each row.
struct TermRows {
  SharedArray<float> values;
  SharedArray<std::int32_t> indices;
  SharedArray<std::int64_t> indptr;

  void fields(auto&& field) {
    field("values", values);
    field("indices", indices);
    field("indptr", indptr);
  }
};

// Every word, and the other terms that are in two texts or more; of those at most `limit`, the
// commonest first.
Vocabulary learn_vocabulary(const Texts& texts, Index limit, Context& context);

// A term weighs (1 + log(its count)) * idf. The words and pairs are then given the same length as
// the runs of letters, which would otherwise outweigh them, and the whole row length 1.
TermRows weigh_terms(const Vocabulary& vocabulary, const Texts& texts, Context& context);

}  // namespace safessl
