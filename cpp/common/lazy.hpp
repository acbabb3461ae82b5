// A value that is made when it is first asked for, on any thread.
#pragma once

#include <mutex>
#include <optional>

namespace safessl {

template <class T>
class Lazy {
 public:
  const T& get(const auto& make) const {
    const std::scoped_lock lock(mutex_);
    if (!value_) value_ = make();
    return value_.value();
  }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
};

}  // namespace safessl
