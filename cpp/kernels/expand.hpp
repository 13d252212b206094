// Separable interpolation from the grid of nodes to the pixels.
#pragma once

#include "kernels/vec.hpp"

namespace usseg {
namespace {

// Nodes and pixels are symmetric about the middle row and column, so even and odd parts give two of each for
// the price of one.
inline void fold(float* nodes, const ExpansionPlan& plan) {
  for (Index row = 0; row < plan.node_rows / 2; ++row) {
    float* top = nodes + row * plan.node_columns;
    float* bottom = nodes + (plan.node_rows - 1 - row) * plan.node_columns;
    for (Index i = 0; i < plan.node_columns; ++i) {
      const float even = top[i] + bottom[i], odd = top[i] - bottom[i];
      top[i] = even, bottom[i] = odd;
    }
  }
  fold_columns(nodes, plan.node_rows, plan.node_columns);
}

// One vector of columns and its mirror image, from rows of nodes whose columns are folded.
template <Index kRows>
inline void widen_rows(const float* nodes, Index column, const ExpansionPlan& plan, float* wide) {
  const Index count = plan.node_columns;
  const float* weights = plan.across + column;
  Vec even[kRows] = {}, odd[kRows] = {};
  for (Index i = 0; 2 * i < count; ++i, weights += 2 * plan.half_columns) {
    const Vec for_even = in_register(load(weights)), for_odd = in_register(load(weights + plan.half_columns));
#pragma GCC unroll 4
    for (Index r = 0; r < kRows; ++r)
      even[r] += nodes[r * count + i] * for_even, odd[r] += nodes[r * count + count - 1 - i] * for_odd;
  }
#pragma GCC unroll 4
  for (Index r = 0; r < kRows; ++r, wide += plan.wide_stride) {
    // Near the middle the two overlap, and in a narrow image the mirror starts before the row.
    store(wide + plan.columns - column - kLanes, reversed(even[r] - odd[r]));
    store(wide + column, even[r] + odd[r]);
  }
}

// wide is (node_rows, columns), with room for a vector before each row.
inline void expand_across(const float* nodes, const ExpansionPlan& plan, float* wide) {
  for (Index row = 0; row < plan.node_rows; row += kRowTile) {
    for (Index column = 0; 2 * column < plan.columns; column += kLanes) {
      const float* from = nodes + row * plan.node_columns;
      float* to = wide + row * plan.wide_stride;
      row + kRowTile <= plan.node_rows ? widen_rows<kRowTile>(from, column, plan, to)
                                       : widen_rows<2>(from, column, plan, to);
    }
  }
}

constexpr Index kRowsAtOnce = kLanes == 16 ? 4 : 2;  // as many as the registers hold

// Two vectors of some rows and of their mirror images. A whole tile needs no checks at its edges.
template <bool kWhole>
[[gnu::always_inline]] inline void expand_tile(const float* wide, Index wide_stride, Index nodes,
                                               const float* down, Index stride, Index rows, Index columns,
                                               float* top, float* bottom) {
  Vec even[kRowsAtOnce][2] = {}, odd[kRowsAtOnce][2] = {};
  Index i = 0;
  do {
#pragma GCC unroll 4
    for (Index r = 0; r < kRowsAtOnce; ++r) {
#pragma GCC unroll 2
      for (Index v = 0; v < 2; ++v) {
        even[r][v] += down[r * nodes + 2 * i] * load(wide + i * wide_stride + v * kLanes);
        odd[r][v] += down[r * nodes + 2 * i + 1] * load(wide + (nodes - 1 - i) * wide_stride + v * kLanes);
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

inline void expand_down(const float* wide, const ExpansionPlan& plan, float* map) {
  const Index nodes = plan.node_rows, half = (plan.rows + 1) / 2, columns = plan.columns, rows = plan.rows;
  for (Index row = 0; row < half; row += kRowsAtOnce) {
    const float* down = plan.down + row * nodes;
    float *top = map + row * columns, *bottom = map + (rows - 1 - row) * columns;
    Index at = 0;
    for (; at + 2 * kLanes <= columns && row + kRowsAtOnce <= half; at += 2 * kLanes)
      expand_tile<true>(wide + at, plan.wide_stride, nodes, down, columns, 0, 0, top + at, bottom + at);
    for (; at < columns; at += 2 * kLanes)
      expand_tile<false>(wide + at, plan.wide_stride, nodes, down, columns, half - row, columns - at,
                         top + at, bottom + at);
  }
}

void expand(float* nodes, const ExpansionPlan& plan, float* scratch, float* map) {
  fold(nodes, plan);
  float* wide = scratch + kMaxLanes;  // wide_stride counts this margin
  expand_across(nodes, plan, wide);
  expand_down(wide, plan, map);
}

}  // namespace
}  // namespace usseg
