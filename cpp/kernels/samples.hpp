// Passes over a signal's samples: copying, filtering and measuring them.
#pragma once

#include "kernels/read.hpp"

namespace usseg {
namespace {

// Short, so that reading the next tile overlaps the arithmetic on this one.
constexpr Index kTile = 32;

// Calls visit(tile, offset, length, channel) for each tile of each group of channels, in time order.
template <typename Visit>
inline void for_each_tile(const Signal& signal, Index start, Index count, Visit visit) {
  Vec tile[kTile];
  for (Index offset = 0; offset < count; offset += kTile) {
    const Index length = smaller(kTile, count - offset);
    for (Index channel = 0; channel < signal.channels; channel += kLanes) {
      read(signal, channel, start + offset, length, tile);
      visit(tile, offset, length, channel);
    }
  }
}

void copy(const Signal& signal, Index start, Index count, float* out) {
  const Index channels = signal.channels, row = channels * sizeof(float);
  if (signal.type == SampleType::kFloat32 && signal.channel_stride == sizeof(float) &&
      signal.sample_stride == row && start >= 0 && start + count <= signal.samples) {
    __builtin_memcpy(out, signal.data + start * row, count * row);
    return;
  }
  for_each_tile(signal, start, count, [=](const Vec* tile, Index offset, Index length, Index channel) {
    ReadAhead ahead(signal, channel, start + offset);
    for (Index i = 0; i < length; ++i) {
      ahead.next();
      store(out + (offset + i) * channels + channel, tile[i], channels - channel);
    }
  });
}

void bandpass(const Signal& signal, const Biquads& filter, float* state, float* out) {
  // Anything larger could overflow the state, so it is treated like NaN.
  constexpr float kLargest = 1e15f;
  for_each_tile(signal, 0, signal.samples, [=](const Vec* tile, Index offset, Index length, Index channel) {
    const Biquads biquads = filter;
    const Index channels = signal.channels;
    ReadAhead ahead(signal, channel, offset);
    Vec* saved = reinterpret_cast<Vec*>(state + channel * kFilterState);
    // The last two values at each section's input, and at the last one's output.
    Vec last[kSections + 1], before[kSections + 1];
    for (int s = 0; s <= kSections; ++s) last[s] = saved[2 * s], before[s] = saved[2 * s + 1];
    float* to = out + offset * channels + channel;
#pragma GCC unroll 2
    for (Index i = 0; i < length; ++i, to += channels) {
      ahead.next();
      const Mask valid = magnitude(tile[i]) < kLargest;
      Vec x = select(valid, tile[i], Vec{});
#pragma GCC unroll 4
      for (int s = 0; s < kSections; ++s) {
        // The new input comes in last, so that the sections hardly wait for each other.
        const Vec y = x - (before[s] + biquads.a2[s] * before[s + 1] + biquads.a1[s] * last[s + 1]);
        before[s] = last[s];
        last[s] = x;
        x = y;
      }
      before[kSections] = last[kSections];
      last[kSections] = x;
      store(to, select(valid, x * biquads.gain, splat(__builtin_nanf(""))), channels - channel);
    }
    for (int s = 0; s <= kSections; ++s) saved[2 * s] = last[s], saved[2 * s + 1] = before[s];
  });
}

void energy(const Signal& signal, const float* used, Index start, Index cell, Index cells, float* out) {
  for (Index index = 0; index < cells; ++index) {
    Vec total{};
    for_each_tile(signal, start + index * cell, cell,
                  [&](const Vec* tile, Index offset, Index length, Index channel) {
                    Vec squares{};
                    ReadAhead ahead(signal, channel, start + index * cell + offset);
                    for (Index i = 0; i < length; ++i) ahead.next(), squares += tile[i] * tile[i];
                    total += select(load(used + channel) != 0, squares, Vec{});
                  });
    out[index] = sum(total);
  }
}

}  // namespace
}  // namespace usseg
