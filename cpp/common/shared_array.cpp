#include "common/shared_array.hpp"

#include <sys/mman.h>

#include <new>

namespace safessl {
namespace {

constexpr std::size_t kHugePage = std::size_t{1} << 21U;
constexpr std::size_t kLarge = 2 * kHugePage;

// Faulting in small pages costs as much as computing the products that fill them.
void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (bytes >= kLarge && std::align(kHugePage, 1, memory, bytes) != nullptr) {
    madvise(memory, bytes, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace

MatrixF allocate_matrix(Index rows, Index columns) {
  MatrixF matrix(rows, columns);
  prefer_huge_pages(matrix.data(), matrix.size() * sizeof(float));
  return matrix;
}

std::shared_ptr<float> allocate_floats(Index size) {
  const std::size_t bytes = static_cast<std::size_t>(size) * sizeof(float);
  const std::align_val_t alignment{bytes >= kLarge ? kHugePage : 64};
  void* memory = ::operator new(bytes, alignment);
  prefer_huge_pages(memory, bytes);
  return {static_cast<float*>(memory), [alignment](float* p) { ::operator delete(p, alignment); }};
}

}  // namespace safessl
