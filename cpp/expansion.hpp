// Owns the tables that interpolate a grid of nodes to an image.
#pragma once

#include "memory.hpp"

namespace usseg {

class Expansion {
 public:
  // The weights are (rows, node rows) and (columns, node columns). With none, the nodes are the pixels.
  Expansion(Index rows, Index columns, const Floats& down, const Floats& across);
  Expansion(const Expansion&) = delete;

  Index rows() const { return plan_.rows; }
  Index columns() const { return plan_.columns; }
  Index nodes() const {
    return plan_.node_rows == 0 ? rows() * columns() : plan_.node_rows * plan_.node_columns;
  }
  Index scratch_size() const { return plan_.node_rows * plan_.padded_columns; }
  // Overwrites the nodes.
  void expand(float* nodes, float* scratch, float* image) const;

 private:
  Floats down_, across_;
  ExpansionPlan plan_;
};

}  // namespace usseg
