// The threads of one call, and its line to the caller for progress and interruption.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "common/types.hpp"

namespace safessl {

class Context {
 public:
  // Told the tasks finished and the tasks started so far. It runs on the thread that made the
  // context, about 20 times a second, and stops the work by throwing.
  using Monitor = std::function<void(Index done, Index total)>;

  explicit Context(int threads = 1, Monitor monitor = {});

  // Call between iterations of anything slow, from any thread. Throws once the work is stopped.
  void poll();

  // Runs task(0) .. task(count - 1) on this thread and any spare ones, and rethrows the first
  // failure. Loops may nest. Threads end with the loop, so a forked child inherits none.
  // A task must write only its own output, so that the thread count cannot change the result.
  void for_each(Index count, const std::function<void(Index)>& task);

  // The same over [begin, end) ranges of `block` items.
  void for_blocks(Index count, Index block, const std::function<void(Index, Index)>& task);

  [[nodiscard]] int threads() const { return threads_; }

 private:
  using Clock = std::chrono::steady_clock;

  bool borrow_thread();

  int threads_;
  Monitor monitor_;
  std::thread::id owner_ = std::this_thread::get_id();
  Clock::time_point next_report_ = Clock::now();
  std::atomic<int> spare_threads_;
  std::atomic<bool> stopped_ = false;
  std::atomic<Index> done_ = 0;
  std::atomic<Index> total_ = 0;
};

}  // namespace safessl
