#include "solver/linear_program.hpp"

#include <interfaces/highs_c_api.h>

#include <numeric>
#include <string>

namespace safessl {
namespace {

void check(HighsInt status, const char* action) {
  if (status == kHighsStatusError) {
    throw std::runtime_error(std::string("HiGHS could not ") + action);
  }
}

}  // namespace

LinearProgram::LinearProgram(const Vector& cost, const Vector& lower, const Vector& upper)
    : highs_(Highs_create(), Highs_destroy) {
  void* highs = highs_.get();
  check(Highs_setBoolOptionValue(highs, "output_flag", 0), "be silenced");
  // Worker threads would not survive a fork.
  check(Highs_setIntOptionValue(highs, "threads", 1), "be held to one thread");
  check(Highs_setStringOptionValue(highs, "presolve", "off"), "skip presolve");
  check(Highs_addCols(highs, static_cast<HighsInt>(cost.size()), cost.data(), lower.data(),
                      upper.data(), 0, nullptr, nullptr, nullptr),
        "add the variables");
}

void LinearProgram::add_row(const Vector& row, double lower, double upper) {
  std::vector<HighsInt> columns(row.size());
  std::iota(columns.begin(), columns.end(), 0);
  check(Highs_addRow(highs_.get(), lower, upper, static_cast<HighsInt>(row.size()), columns.data(),
                     row.data()),
        "add a row");
}

LinearProgram::Solution LinearProgram::solve() {
  void* highs = highs_.get();
  const auto solved = [&] {
    return Highs_run(highs) != kHighsStatusError &&
           Highs_getModelStatus(highs) == kHighsModelStatusOptimal;
  };
  if (!solved()) {
    Highs_clearSolver(highs);  // nearly parallel rows can leave the last basis ill-conditioned
    if (!solved()) {
      throw std::runtime_error("HiGHS found no optimum: its model status is " +
                               std::to_string(Highs_getModelStatus(highs)));
    }
  }
  Solution solution{Vector(Highs_getNumCol(highs)), Vector(Highs_getNumRow(highs)),
                    Highs_getObjectiveValue(highs)};
  check(Highs_getSolution(highs, solution.x.data(), nullptr, nullptr, solution.row_duals.data()),
        "return its solution");
  return solution;
}

}  // namespace safessl
