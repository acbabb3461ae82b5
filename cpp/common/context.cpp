#include "common/context.hpp"

#include <algorithm>
#include <exception>
#include <future>
#include <mutex>
#include <utility>

namespace safessl {
namespace {

constexpr std::chrono::milliseconds kReportEvery{50};

// Unwinds the other threads after one has failed. The caller sees the failure, never this.
struct Stopped : std::exception {};

}  // namespace

Context::Context(int threads, Monitor monitor)
    : threads_(std::max(threads, 1)), monitor_(std::move(monitor)), spare_threads_(threads_ - 1) {}

void Context::poll() {
  if (stopped_.load(std::memory_order_relaxed)) throw Stopped();
  if (!monitor_ || std::this_thread::get_id() != owner_ || Clock::now() < next_report_) return;
  monitor_(done_, total_);
  next_report_ = Clock::now() + kReportEvery;
}

bool Context::borrow_thread() {
  int spare = spare_threads_.load();
  while (spare > 0) {
    if (spare_threads_.compare_exchange_weak(spare, spare - 1)) return true;
  }
  return false;
}

void Context::for_each(Index count, const std::function<void(Index)>& task) {
  total_ += count;
  std::atomic<Index> next = 0;
  std::exception_ptr failure;
  std::mutex failure_mutex;
  const auto guarded = [&](const auto& action) {
    try {
      action();
    } catch (const Stopped&) {
      next = count;
    } catch (...) {
      const std::scoped_lock lock(failure_mutex);
      if (!failure) failure = std::current_exception();
      stopped_ = true;
    }
  };
  const auto work = [&] {
    for (Index i = next++; i < count; i = next++) {
      poll();
      task(i);
      ++done_;
    }
  };

  std::vector<std::future<void>> helpers;
  while (std::ssize(helpers) + 1 < count && borrow_thread()) {
    helpers.push_back(std::async(std::launch::async, [&] {
      guarded(work);
      ++spare_threads_;
    }));
  }
  guarded(work);
  if (!helpers.empty()) {
    ++spare_threads_;  // while this thread waits, a loop inside a helper may use its core
    for (const auto& helper : helpers) {
      while (helper.wait_for(kReportEvery) != std::future_status::ready) guarded([&] { poll(); });
    }
    --spare_threads_;
  }
  if (failure) std::rethrow_exception(failure);
  if (stopped_) throw Stopped();
}

void Context::for_blocks(Index count, Index block, const std::function<void(Index, Index)>& task) {
  for_each((count + block - 1) / block,
           [&](Index i) { task(i * block, std::min(count, (i + 1) * block)); });
}

}  // namespace safessl
