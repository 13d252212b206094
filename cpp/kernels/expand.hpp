// Separable interpolation from the grid of nodes to the pixels.
#pragma once

#include "kernels/vec.hpp"

namespace usseg {
namespace {

// Nodes and pixels are symmetric about the middle row, so even and odd parts give two rows for the price of
// one.
inline void fold(float* nodes, const ExpansionPlan& plan) {
  for (Index row = 0; row < plan.node_rows / 2; ++row) {
    float* top = nodes + row * plan.node_columns;
    float* bottom = nodes + (plan.node_rows - 1 - row) * plan.node_columns;
    for (Index i = 0; i < plan.node_columns; ++i) {
      const float even = top[i] + bottom[i], odd = top[i] - bottom[i];
      top[i] = even, bottom[i] = odd;
    }
  }
}

// wide is (vectors of columns, node_rows). Its width is a multiple of two vectors.
inline void expand_across(const float* nodes, const ExpansionPlan& plan, Vec* wide) {
  for (Index column = 0; column < plan.columns; column += 2 * kLanes, wide += 2 * plan.node_rows) {
    for (Index row = 0; row < plan.node_rows; row += kRowTile) {
      Vec left[kRowTile] = {}, right[kRowTile] = {};
      for (Index i = 0; i < plan.node_columns; ++i) {
        const float* weights = plan.across + i * plan.padded_columns + column;
#pragma GCC unroll 4
        for (Index r = 0; r < kRowTile; ++r) {
          const float node = nodes[(row + r) * plan.node_columns + i];
          left[r] += node * load(weights), right[r] += node * load(weights + kLanes);
        }
      }
      for (Index r = 0; r < kRowTile; ++r) wide[row + r] = left[r], wide[plan.node_rows + row + r] = right[r];
    }
  }
}

inline void expand_down(const Vec* wide, const ExpansionPlan& plan, float* map) {
  constexpr Index kRows = kLanes == 16 ? 4 : 2;  // as many as the registers hold
  const Index nodes = plan.node_rows, half = (plan.rows + 1) / 2, columns = plan.columns, rows = plan.rows;
  for (Index row = 0; row < half; row += kRows) {
    const float* down = plan.down + row * nodes;
    const Vec* strip = wide;
    for (Index column = 0; column < columns; column += 2 * kLanes, strip += 2 * nodes) {
      Vec even[kRows][2] = {}, odd[kRows][2] = {};
      for (Index i = 0; i < nodes / 2; ++i) {
#pragma GCC unroll 4
        for (Index r = 0; r < kRows; ++r) {
#pragma GCC unroll 2
          for (Index v = 0; v < 2; ++v) {
            even[r][v] += down[r * nodes + 2 * i] * strip[v * nodes + i];
            odd[r][v] += down[r * nodes + 2 * i + 1] * strip[v * nodes + nodes - 1 - i];
          }
        }
      }
#pragma GCC unroll 4
      for (Index r = 0; r < kRows; ++r) {
#pragma GCC unroll 2
        for (Index v = 0; v < 2; ++v) {
          const Index at = column + v * kLanes;
          if (row + r >= half || at >= columns) continue;
          store(map + (row + r) * columns + at, not_negative(even[r][v] + odd[r][v]), columns - at);
          store(map + (rows - 1 - row - r) * columns + at, not_negative(even[r][v] - odd[r][v]),
                columns - at);
        }
      }
    }
  }
}

void expand(float* nodes, const ExpansionPlan& plan, float* scratch, float* map) {
  fold(nodes, plan);
  expand_across(nodes, plan, reinterpret_cast<Vec*>(scratch));
  expand_down(reinterpret_cast<Vec*>(scratch), plan, map);
}

}  // namespace
}  // namespace usseg
