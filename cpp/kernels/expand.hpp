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

template <Index kRows>
inline void widen_rows(const float* nodes, const float* weights, const ExpansionPlan& plan, Vec* wide) {
  Vec left[kRows] = {}, right[kRows] = {};
  for (Index i = 0; i < plan.node_columns; ++i, weights += plan.padded_columns) {
#pragma GCC unroll 4
    for (Index r = 0; r < kRows; ++r) {
      const float node = nodes[r * plan.node_columns + i];
      left[r] += node * load(weights), right[r] += node * load(weights + kLanes);
    }
  }
  for (Index r = 0; r < kRows; ++r) wide[r] = left[r], wide[plan.node_rows + r] = right[r];
}

// wide is (vectors of columns, node_rows). Its width is a multiple of two vectors.
inline void expand_across(const float* nodes, const ExpansionPlan& plan, Vec* wide) {
  for (Index column = 0; column < plan.columns; column += 2 * kLanes, wide += 2 * plan.node_rows) {
    Index row = 0;
    for (; row + kRowTile <= plan.node_rows; row += kRowTile)
      widen_rows<kRowTile>(nodes + row * plan.node_columns, plan.across + column, plan, wide + row);
    if (row < plan.node_rows)
      widen_rows<2>(nodes + row * plan.node_columns, plan.across + column, plan, wide + row);
  }
}

constexpr Index kRowsAtOnce = kLanes == 16 ? 4 : 2;  // as many as the registers hold

// Two vectors of some rows and of their mirror images. A whole tile needs no checks at its edges.
template <bool kWhole>
[[gnu::always_inline]] inline void expand_tile(const Vec* wide, Index nodes, const float* down, Index stride,
                                               Index rows, Index columns, float* top, float* bottom) {
  Vec even[kRowsAtOnce][2] = {}, odd[kRowsAtOnce][2] = {};
  Index i = 0;
  do {
#pragma GCC unroll 4
    for (Index r = 0; r < kRowsAtOnce; ++r) {
#pragma GCC unroll 2
      for (Index v = 0; v < 2; ++v) {
        even[r][v] += down[r * nodes + 2 * i] * wide[v * nodes + i];
        odd[r][v] += down[r * nodes + 2 * i + 1] * wide[v * nodes + nodes - 1 - i];
      }
    }
  } while (++i < nodes / 2);
#pragma GCC unroll 4
  for (Index r = 0; r < kRowsAtOnce; ++r) {
#pragma GCC unroll 2
    for (Index v = 0; v < 2; ++v) {
      const Index count = kWhole ? kLanes : columns - v * kLanes;
      if (!kWhole && (r >= rows || count <= 0)) continue;
      store(top + r * stride + v * kLanes, not_negative(even[r][v] + odd[r][v]), count);
      store(bottom - r * stride + v * kLanes, not_negative(even[r][v] - odd[r][v]), count);
    }
  }
}

inline void expand_down(const Vec* wide, const ExpansionPlan& plan, float* map) {
  const Index nodes = plan.node_rows, half = (plan.rows + 1) / 2, columns = plan.columns, rows = plan.rows;
  for (Index row = 0; row < half; row += kRowsAtOnce) {
    const float* down = plan.down + row * nodes;
    float *top = map + row * columns, *bottom = map + (rows - 1 - row) * columns;
    const Vec* part = wide;
    Index at = 0;
    for (; at + 2 * kLanes <= columns && row + kRowsAtOnce <= half; at += 2 * kLanes, part += 2 * nodes)
      expand_tile<true>(part, nodes, down, columns, 0, 0, top + at, bottom + at);
    for (; at < columns; at += 2 * kLanes, part += 2 * nodes)
      expand_tile<false>(part, nodes, down, columns, half - row, columns - at, top + at, bottom + at);
  }
}

void expand(float* nodes, const ExpansionPlan& plan, float* scratch, float* map) {
  fold(nodes, plan);
  expand_across(nodes, plan, reinterpret_cast<Vec*>(scratch));
  expand_down(reinterpret_cast<Vec*>(scratch), plan, map);
}

}  // namespace
}  // namespace usseg
