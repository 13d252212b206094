// From the baselines' moments to the energy in each direction, by way of a regular lattice of baselines.
#pragma once

#include "kernels/vec.hpp"

namespace usseg {
namespace {

constexpr Index kPatchLanes = kLanes < kPatch ? kLanes : kPatch;
using PatchVec [[gnu::vector_size(kPatchLanes * sizeof(float)), gnu::aligned(4), gnu::may_alias]] = float;

// The waves that share a patch add up in registers, for one vector of its columns.
inline void spread_patch(const float* moments, const LatticePlan& plan, Index patch, Index column,
                         float* lattice) {
  PatchVec re[kPatch] = {}, im[kPatch] = {};
  for (Index wave = plan.starts[patch]; wave < plan.starts[patch + 1]; ++wave) {
    const float *even = moments + 2 * plan.terms[2 * wave], *odd = moments + 2 * plan.terms[2 * wave + 1];
    const float *down = plan.weights + 2 * kPatch * wave, side = plan.sides[wave];
    const PatchVec across = *reinterpret_cast<const PatchVec*>(down + kPatch + column);
    // Odd moments carry a factor i.
    const PatchVec real = (even[0] + side * odd[1]) * across, imaginary = (even[1] - side * odd[0]) * across;
#pragma GCC unroll 8
    for (Index row = 0; row < kPatch; ++row) re[row] += down[row] * real, im[row] += down[row] * imaginary;
  }
  float* corner = lattice + plan.corners[patch] + column;
#pragma GCC unroll 8
  for (Index row = 0; row < kPatch; ++row, corner += plan.columns) {
    *reinterpret_cast<PatchVec*>(corner) += re[row];
    *reinterpret_cast<PatchVec*>(corner + plan.rows * plan.columns) += im[row];
  }
}

// lattice is (real and imaginary, rows, columns).
inline void spread(const float* moments, const LatticePlan& plan, float* lattice) {
  __builtin_memset(lattice, 0, 2 * plan.rows * plan.columns * sizeof(float));
  for (Index patch = 0; patch < plan.patches; ++patch) {
    for (Index column = 0; column < kPatch; column += kPatchLanes)
      spread_patch(moments, plan, patch, column, lattice);
  }
}

void steer_lattice(const float* moments, const LatticePlan& plan, float* scratch, float* energies,
                   float* opposites) {
  const Index half = plan.columns / 2;
  Complex* turns = reinterpret_cast<Complex*>(scratch);
  float* lattice = scratch + 2 * half * kPointTile;
  spread(moments, plan, lattice);
  fold_columns(lattice, 2 * plan.rows, plan.columns);
  for (Index point = 0; point < plan.points; point += 2 * kLanes) {
    const float *down = plan.directions + point, *across = down + plan.points, *gains = across + plan.points;
    for (Index i = 0; i < 2 * half; ++i) turns[i] = phasor((i / 2 + 0.5f) * load(across + i % 2 * kLanes));
    // The parts that keep and change their sign in the opposite direction.
    Vec even[2] = {}, odd[2] = {};
    for (Index row = 0; row < plan.rows; ++row) {
      const float *re = lattice + row * plan.columns + half, *im = re + plan.rows * plan.columns;
      Complex cosines[2] = {}, sines[2] = {};
      for (Index i = 0; i < half; ++i) {
#pragma GCC unroll 2
        for (Index v = 0; v < 2; ++v) {
          const Vec cosine = in_register(turns[2 * i + v].re), sine = in_register(turns[2 * i + v].im);
          cosines[v].re += re[-1 - i] * cosine, cosines[v].im += im[-1 - i] * cosine;
          sines[v].re -= re[i] * sine, sines[v].im -= im[i] * sine;
        }
      }
#pragma GCC unroll 2
      for (Index v = 0; v < 2; ++v) {
        const Complex turn = phasor((plan.first_row + row) * load(down + v * kLanes));
        even[v] += cosines[v].re * turn.re - sines[v].re * turn.im;
        odd[v] -= sines[v].im * turn.re + cosines[v].im * turn.im;
      }
    }
#pragma GCC unroll 2
    for (Index v = 0; v < 2; ++v) {
      const Vec gain = load(gains + v * kLanes);
      store(energies + point + v * kLanes, not_negative(gain * (even[v] + odd[v])));
      store(opposites + point + v * kLanes, not_negative(gain * (even[v] - odd[v])));
    }
  }
}

}  // namespace
}  // namespace usseg
