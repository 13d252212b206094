// Delay-and-sum: a block in, a map of echo energy out.
#pragma once

#include <memory>

#include "expansion.hpp"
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

// Immutable, so threads may share one.
class Beamformer {
 public:
  Beamformer(std::shared_ptr<const Spectrum> spectrum, SteeringTables steering,
             std::shared_ptr<const Expansion> expansion);
  Beamformer(const Beamformer&) = delete;

  const Expansion& expansion() const { return *expansion_; }
  void map(const Signal& block, float* out) const;

 private:
  std::shared_ptr<const Spectrum> spectrum_;
  std::shared_ptr<const Expansion> expansion_;
  SteeringTables tables_;
  Floats directions_;
  Index moments_size_ = 0;
  SteeringPlan steering_;
};

}  // namespace usseg
