// Runs kernels: on several threads, interruptibly, and without the cost of denormal numbers.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <future>
#include <vector>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "kernels/api.hpp"

namespace usseg {

// A filter ringing down into silence would otherwise slow a hundredfold.
class FlushDenormals {
 public:
  FlushDenormals() : saved_(read()) { write(saved_ | kFlush); }
  ~FlushDenormals() { write(saved_); }
  FlushDenormals(const FlushDenormals&) = delete;

 private:
#ifdef __x86_64__
  static constexpr uint64_t kFlush = 0x8040;
  static uint64_t read() { return _mm_getcsr(); }
  static void write(uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#else
  static constexpr uint64_t kFlush = 1 << 24;
  static uint64_t read() {
    uint64_t mode;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#endif
  uint64_t saved_;
};

// Called now and then on the caller's thread; it throws to stop the work.
using Poll = std::function<void()>;

// Runs work(0) to work(count − 1), in order if there is one thread. Threads last for one call,
// since a pool would not survive a fork.
template <typename Work>
void for_each_index(Index count, Index threads, const Poll& poll, Work work) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kPollPeriod{100};
  // Runs of neighbours, so that threads seldom fault in the same page of the output.
  const Index run = std::clamp<Index>(count / (16 * threads), 1, 64);
  std::atomic<Index> next{0};
  std::atomic<bool> stopped{false};
  const auto drain = [&](bool polls) {
    const FlushDenormals flush;
    auto due = Clock::now() + kPollPeriod;
    try {
      for (Index first; (first = next.fetch_add(run)) < count;) {
        for (Index index = first; index < std::min(first + run, count); ++index) {
          if (stopped) return;
          work(index);
          if (polls && Clock::now() > due) poll(), due = Clock::now() + kPollPeriod;
        }
      }
    } catch (...) {
      stopped = true;
      throw;
    }
  };
  std::vector<std::future<void>> helpers;
  for (Index i = 1; i < std::min(threads, count); ++i)
    helpers.push_back(std::async(std::launch::async, drain, false));
  drain(true);
  for (auto& helper : helpers) helper.get();
}

}  // namespace usseg
