// The vector type, at the native width of the instruction set being compiled.
#pragma once

#include <utility>

#include "kernels/api.hpp"

namespace usseg {
namespace {

constexpr Index kLanes = USSEG_LANES;

template <typename T>
using Lanes [[gnu::vector_size(kLanes * sizeof(T)), gnu::may_alias]] = T;
using Vec = Lanes<float>;
using Mask = Lanes<int32_t>;

struct [[gnu::may_alias]] Complex {
  Vec re, im;
};

inline Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
inline Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
inline Complex operator*(Complex a, Complex b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

inline Index smaller(Index a, Index b) { return a < b ? a : b; }
inline Index larger(Index a, Index b) { return a > b ? a : b; }

inline Vec splat(float x) { return x - Vec{}; }
inline Vec select(Mask mask, Vec yes, Vec no) { return mask ? yes : no; }
inline Vec magnitude(Vec x) { return (Vec)((Mask)x & 0x7fffffff); }

inline Vec load(const float* from) {
  Vec x;
  __builtin_memcpy(&x, from, sizeof x);
  return x;
}

inline void store(float* to, Vec x) { __builtin_memcpy(to, &x, sizeof x); }

// Stores the first `count` lanes, or all if there are fewer.
inline void store(float* to, Vec x, Index count) {
  if (__builtin_expect(count >= kLanes, true)) return store(to, x);
  float lanes[kLanes];
  store(lanes, x);
  const float* from = lanes;
#pragma GCC unroll 4
  for (Index piece = kLanes / 2; piece > 0; piece /= 2) {
    if (!(count & piece)) continue;
    __builtin_memcpy(to, from, piece * sizeof(float));
    to += piece, from += piece;
  }
}

// Stops the compiler from loading a value again for each use.
inline Vec in_register(Vec x) {
#ifdef __x86_64__
  asm("" : "+v"(x));
#endif
  return x;
}

// NaN passes through. With the zero hidden from it, the compiler makes this one instruction.
inline Vec not_negative(Vec x) {
  const Vec zero = in_register(Vec{});
  return zero > x ? zero : x;
}

template <int... kFrom>
inline Vec shuffle(Vec a, Vec b) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, kFrom...);
#else
  return __builtin_shuffle(a, b, Mask{kFrom...});
#endif
}

template <int... kLane>
inline Vec reversed(Vec x, std::integer_sequence<int, kLane...>) {
  return shuffle<(kLanes - 1 - kLane)...>(x, x);
}

// The lower half's lanes and the upper half's, in turn.
template <int... kLane>
inline Vec zipped(Vec x, std::integer_sequence<int, kLane...>) {
  return shuffle<(kLane / 2 + kLane % 2 * kLanes / 2)...>(x, x);
}

template <int kFirst, int... kLane>
inline Vec interleave(Vec a, Vec b, std::integer_sequence<int, kLane...>) {
  return shuffle<(kFirst + kLane / 2 + kLane % 2 * kLanes)...>(a, b);
}

inline Vec interleave_low(Vec a, Vec b) {
  return interleave<0>(a, b, std::make_integer_sequence<int, kLanes>{});
}
inline Vec interleave_high(Vec a, Vec b) {
  return interleave<kLanes / 2>(a, b, std::make_integer_sequence<int, kLanes>{});
}

inline Vec reversed(Vec x) { return reversed(x, std::make_integer_sequence<int, kLanes>{}); }

// Each column and its mirror image become their sum, on the left, and their difference, on the right.
inline void fold_columns(float* values, Index rows, Index columns) {
  for (Index row = 0; row < rows; ++row, values += columns) {
    for (Index i = 0; i < columns / 2; ++i) {
      const float left = values[i], right = values[columns - 1 - i];
      values[i] = left + right, values[columns - 1 - i] = left - right;
    }
  }
}

[[gnu::always_inline]] inline void transpose(Vec (&rows)[kLanes]) {
#pragma GCC unroll 4
  for (Index round = 1; round < kLanes; round *= 2) {
    Vec next[kLanes];
#pragma GCC unroll 8
    for (Index i = 0; i < kLanes / 2; ++i) {
      next[2 * i] = interleave_low(rows[i], rows[i + kLanes / 2]);
      next[2 * i + 1] = interleave_high(rows[i], rows[i + kLanes / 2]);
    }
#pragma GCC unroll 16
    for (Index i = 0; i < kLanes; ++i) rows[i] = next[i];
  }
}

// Half as many partial sums of each, in alternate lanes.
inline Vec halved(Vec a, Vec b) { return interleave_low(a, b) + interleave_high(a, b); }

// The two sums, in turn, of each of kLanes / 2 `halved` rows, which it overwrites.
[[gnu::always_inline]] inline Vec sum_each(Vec* rows) {
#pragma GCC unroll 4
  for (Index half = kLanes / 4; half > 0; half /= 2) {
#pragma GCC unroll 8
    for (Index i = 0; i < half; ++i) rows[i] = halved(rows[i], rows[i + half]);
  }
  return zipped(rows[0], std::make_integer_sequence<int, kLanes>{});
}

inline float sum(Vec x) {
  float total = 0;
  for (Index lane = 0; lane < kLanes; ++lane) total += x[lane];
  return total;
}

// exp(2πi · cycles) to within 3e-6, for |cycles| < 2²².
inline Complex phasor(Vec cycles) {
  constexpr float kRounder = 3 << 22;
  const Vec x = cycles - ((cycles + kRounder) - kRounder), xx = x * x;
  // Chebyshev fits over half a turn each way.
  return {
      0.9999992f + xx * (-19.7389782f +
                         xx * (64.9285878f + xx * (-85.2708436f + xx * (58.7869408f + xx * -21.0654294f)))),
      x * (6.28318491f +
           xx * (-41.3415883f +
                 xx * (81.5999136f + xx * (-76.6141403f + xx * (41.3413654f + xx * -12.4688186f)))))};
}

}  // namespace
}  // namespace usseg
