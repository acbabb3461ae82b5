// Names that every layer shares.
//
// A struct that crosses into Python lists its members in `fields`, and an enum its values in
// `names`; the bindings turn the one into a dict and the other into a string. Options set
// `kDefaults`, and may then leave keys out; fitted state must bring every one.
#pragma once

#include <Eigen/Core>
#include <array>
#include <cstdint>
#include <limits>
#include <sstream>
#include <stdexcept>
#include <vector>

namespace safessl {

using Index = Eigen::Index;
using Indices = std::vector<Index>;
using Vector = Eigen::VectorXd;
using VectorF = Eigen::VectorXf;
using RowF = Eigen::Array<float, 1, Eigen::Dynamic>;
using Labels = Eigen::VectorXi;  // classes 0..k-1, or kUnlabeled

template <class T>
using RowMajor = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Matrix = RowMajor<double>;
using MatrixF = RowMajor<float>;
using MatrixI = RowMajor<int>;

inline constexpr int kUnlabeled = -1;
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

enum class Status : std::uint8_t { converged, iteration_limit };
constexpr auto names(Status /*tag*/) { return std::array{"converged", "iteration_limit"}; }

// Throws std::invalid_argument, with the parts joined as its message, unless `condition` holds.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (condition) return;
  std::ostringstream message;
  (message << ... << parts);
  throw std::invalid_argument(message.str());
}

}  // namespace safessl
