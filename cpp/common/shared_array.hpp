// A read-only array that is cheap to copy, whoever owns its memory: a vector, or NumPy.
#pragma once

#include <memory>
#include <utility>

#include "common/types.hpp"

namespace safessl {

template <class T>
class SharedArray {
 public:
  SharedArray() = default;
  SharedArray(std::shared_ptr<const T> data, Index size) : data_(std::move(data)), size_(size) {}

  // Takes over a std::vector or an Eigen matrix.
  template <class Container>
  static SharedArray adopt(Container values) {
    const auto owner = std::make_shared<Container>(std::move(values));
    return {{owner, owner->data()}, static_cast<Index>(owner->size())};
  }

  [[nodiscard]] const T* data() const { return data_.get(); }
  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  const T& operator[](Index i) const { return data_.get()[i]; }

 private:
  std::shared_ptr<const T> data_;
  Index size_ = 0;
};

// Room for `size` floats, uninitialised, aligned for vector loads and on huge pages when large.
std::shared_ptr<float> allocate_floats(Index size);

// Uninitialised, and on huge pages when large.
MatrixF allocate_matrix(Index rows, Index columns);

}  // namespace safessl
