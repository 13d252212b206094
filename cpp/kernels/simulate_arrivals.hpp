// What reaches the microphones: each path's impulse at complex baseband.
#pragma once

#include "kernels/simulate_math.hpp"

namespace usseg {
namespace {
namespace simulate {

// Carries the paths through the air, and packs those that can be heard into rows `stride` apart.
inline Index keep_audible(const float* paths, const float* weights, Index count, const Emission& emission,
                          const ArrivalPlan& plan, float* kept, Index stride) {
  Index held = 0;
  for (Index i = 0; i < count; i += kLanes) {
    const auto field = [&](Index row) { return load_some(paths + row * count + i, count - i); };
    const Vec3 source = {field(kSourceX), field(kSourceY), field(kSourceZ)};
    const Vec distance = norm(source), length = field(kTravelled) + distance;
    const Vec loss = exponential(-plan.absorption * length) * (1 + plan.baffle * (source.z / distance - 1));
    const Complex strength =
        scaled({field(kReal), field(kImaginary)}, loss * load_some(weights + i, count - i));
    const Vec floor = plan.faintest * distance;
    Vec margin = strength.re * strength.re + strength.im * strength.im - floor * floor;
    margin = select(length > plan.deaf_from, select(length < plan.deaf_to, Vec{}, margin), margin);

    Vec wander{};
    for (Index e = 0; e < plan.eddies; ++e) {
      const Vec cycles = dot(splat3(plan.wavenumbers + 3 * e), source) + emission.eddies[2 * e + 1];
      wander += emission.eddies[2 * e] * phasor(cycles).re;
    }
    const Complex sent = strength * Complex{splat(emission.gain[0]), splat(emission.gain[1])};
    const Vec values[kPathFields] = {
        source.x, source.y, source.z,     field(kTravelled) + wander * root(length),
        sent.re,  sent.im,  field(kSlide)};
    Index lanes[kLanes + 1], audible = 0;
    for (Index lane = 0; lane < smaller(kLanes, count - i); ++lane)
      lanes[audible] = lane, audible += margin[lane] > 0;
    for (Index a = 0; a < audible; ++a, ++held) {
#pragma GCC unroll 7
      for (Index row = 0; row < kPathFields; ++row) kept[row * stride + held] = values[row][lanes[a]];
    }
  }
  return held;
}

// One path's taps are added to every microphone of a group before the next path's, since an add that partly
// overlaps the one before it must wait for that to reach the cache.
inline void arrive(const float* paths, const float* weights, Index count, const Emission& emission,
                   const ArrivalPlan& plan, float* kept, float* tape) {
  using Taps [[gnu::vector_size(8 * kSpreadTaps), gnu::aligned(4), gnu::may_alias]] = float;
  using Pairs [[gnu::vector_size(8 * kSpreadTaps)]] = uint64_t;
  constexpr Index kGroup = 16;
  const Index stride = count + kMaxLanes;
  const Index held = keep_audible(paths, weights, count, emission, plan, kept, stride);
  // In samples from the emission's, the places whose taps all lie on the tape.
  const float earliest = 1 - emission.sample, latest = plan.samples - kSpreadTaps - emission.sample;

  for (Index first = 0; first < plan.mic_count; first += kGroup) {
    const Index mics = smaller(kGroup, plan.mic_count - first);
    for (Index i = 0; i < held; i += kLanes) {
      const auto field = [&](Index row) { return load_some(kept + row * stride + i, held - i); };
      const Vec3 source = {field(kSourceX), field(kSourceY), field(kSourceZ)};
      const Complex strength = {field(kReal), field(kImaginary)};
      const Vec travelled = field(kTravelled);
      const Vec offset = emission.fraction + field(kSlide) * (emission.slowness * plan.rate);
      alignas(64) float values[kGroup][2 * kLanes];
      alignas(64) int32_t starts[kGroup][kLanes], rows[kGroup][kLanes];
      for (Index m = 0; m < mics; ++m) {
        const Microphone& mic = plan.mics[first + m];
        const Vec distance = norm(source - splat3(mic.position));
        const Vec delay = (travelled + distance) * emission.slowness + mic.delay;
        const Vec wanted = delay * plan.rate + offset, place = clamped(wanted, earliest, latest);
        const Vec spreading = select(place == wanted, 1 / greatest(distance, 0.02f), Vec{});
        const Complex gain = {mic.gain[0] * spreading, mic.gain[1] * spreading};
        const Complex value = strength * gain * phasor(delay * -plan.centre);
        store(values[m], interleave_low(value.re, value.im));
        store(values[m] + kLanes, interleave_high(value.re, value.im));
        const Vec fine = place * static_cast<float>(kSpreadPhases);
        const Mask steps = truncated(fine) + (fine < as_floats(truncated(fine)));
        static_assert(kSpreadPhases == 1 << 9);
        const Mask start =
            2 * ((steps >> 9) + static_cast<int32_t>((first + m) * plan.samples + emission.sample - 1));
        const Mask row = (steps & int32_t{kSpreadPhases - 1}) * int32_t{2 * kSpreadTaps};
        __builtin_memcpy(starts[m], &start, sizeof start), __builtin_memcpy(rows[m], &row, sizeof row);
      }
      const float* spread = plan.spread;
      for (Index lane = 0; lane < smaller(kLanes, held - i); ++lane) {
#pragma GCC unroll 4
        for (Index m = 0; m < mics; ++m) {
          uint64_t pair;
          __builtin_memcpy(&pair, values[m] + 2 * lane, sizeof pair);
          *reinterpret_cast<Taps*>(tape + starts[m][lane]) +=
              (Taps)Pairs{pair, pair, pair, pair} * *reinterpret_cast<const Taps*>(spread + rows[m][lane]);
        }
      }
    }
  }
}

}  // namespace simulate
}  // namespace
}  // namespace usseg
