// Delay-and-sum: a block in, a map of echo energy out.
#pragma once

#include <memory>

#include "spectrum.hpp"

namespace usseg {

// Unpadded forms of the tables in SteeringPlan.
struct SteeringTables {
  Floats positions;
  Ints starts, pairs, terms;
  Floats centres, powers;
  // (points, 3). For a planar array the first half is enough: the rest mirror it through the centre.
  Floats directions;
};

// Interpolation weights: (rows, node rows) and (columns, node columns). With none, the points are the pixels.
struct ExpansionTables {
  Index rows, columns;
  Floats down, across;
};

// Immutable, so threads may share one.
class Beamformer {
 public:
  Beamformer(std::shared_ptr<const Spectrum> spectrum, SteeringTables steering,
             const ExpansionTables& expansion);
  Beamformer(const Beamformer&) = delete;

  Index rows() const { return expansion_.rows; }
  Index columns() const { return expansion_.columns; }
  void map(const Signal& block, float* out) const;

 private:
  void plan_steering();
  void plan_expansion(const ExpansionTables& tables);

  std::shared_ptr<const Spectrum> spectrum_;
  SteeringTables tables_;
  Floats directions_, down_, across_;
  Index points_ = 0, moments_size_ = 0;
  SteeringPlan steering_{};
  ExpansionPlan expansion_{};
};

}  // namespace usseg
