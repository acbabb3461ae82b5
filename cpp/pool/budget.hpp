// How many rows the pool learns from, so that its time and its memory are bounded.
#pragma once

#include "common/types.hpp"

namespace safessl {

struct Job {
  Index labeled = 0;
  Index rows = 0;
  Index columns = 0;
  double filled = 0;  // cells of an average row that are not zero
  Index classes = 0;
  Index folds = 0;
  double max_memory = 0;  // MiB

  void fields(auto&& field) {
    field("labeled", labeled);
    field("rows", rows);
    field("columns", columns);
    field("filled", filled);
    field("classes", classes);
    field("folds", folds);
    field("max_memory", max_memory);
  }
};

struct Budget {
  Index nodes = 0;  // rows to survey
  int threads = 1;  // members that there is room to fit at once

  void fields(auto&& field) {
    field("nodes", nodes);
    field("threads", threads);
  }
};

// Throws if even a small sample of the rows is too much.
Budget plan(const Job& job);

}  // namespace safessl
