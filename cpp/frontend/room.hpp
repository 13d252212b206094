// The static room's echoes, cancelled coherently and kept up to date. docs/range-net.md gives the method.
#pragma once

#include <complex>

#include "execution.hpp"
#include "kernels/frontend_api.hpp"
#include "memory.hpp"

namespace usseg {

// usseg.room makes these from the rig. Lengths are in cells, times in pings, and rates are shares a ping.
struct RoomRules {
  Index cells;
  double phase_step;
  Index direct_start, direct_stop, gate_start, body_cells;
  double pulse_variance, largest_stretch;
  Index warm_up, search_period;
  double settling, first_settling, adaptation_rate, recent_rate;
};

// Every profile that it takes is (cells, channels). usseg.reference.room is the same in NumPy.
class Room {
 public:
  using Sample = std::complex<float>;
  // What the room does not explain, what it does, and how the ping differs from the last and from recent
  // ones.
  enum Part { kEchoes, kExplained, kStep, kMotion, kParts };

  Room(const RoomRules& rules, Index channels);

  Index cells() const { return rules_.cells; }
  Index channels() const { return channels_; }
  Index gate_start() const { return rules_.gate_start; }
  // Takes one ping of the empty room, before any other.
  void learn(const Sample* profile);
  void keep_channels(const Ints& columns);
  // Takes the next ping, which what follows then describes.
  void cancel(const Sample* profile, const Poll& poll);
  // Takes nothing in around a cell for a while, as if something had moved there.
  void spare(Index cell);

  Cells part(Index which) const { return view(parts_[which]); }
  // These are means over the channels.
  double noise() const { return noise_; }
  float echo_power(Index cell) const { return row(kEchoPower)[cell]; }
  float motion_power(Index cell) const { return row(kMotionPower)[cell]; }
  float explained_power(Index cell) const {
    const float real = scratch_[cell], imaginary = scratch_[round_up(cells(), kMaxLanes) + cell];
    return (real * real + imaginary * imaginary) * row(kRoomPower)[cell];
  }

 private:
  using Phasor = std::complex<double>;
  enum Row { kHeardPower, kRoomPower, kMatchReal, kMatchImaginary, kEchoPower, kMotionPower, kRows };

  void allocate();
  Phasor levelling_gain(const Sample* profile) const;
  void hear(const Sample* profile, Phasor gain, double stretch);
  void compare(Index lag);
  void average();
  void seek_stretch(const Poll& poll);
  void follow_stretch();
  void warp(double stretch);
  void adapt();
  double lower_quartile(Row power) const;
  double largest(Row power, Index from = 0) const;
  double quiet_level() const;

  Cells view(const Floats& profile) const { return {profile.data(), cells(), channels_, stride_}; }
  Index row_start(Row which) const { return which * (round_up(cells(), kMaxLanes) + kMaxLanes) + kMaxLanes; }
  float* row(Row which) { return &rows_[row_start(which)]; }
  const float* row(Row which) const { return &rows_[row_start(which)]; }
  CellSums sums() { return {row(kHeardPower), row(kRoomPower), row(kMatchReal), row(kMatchImaginary)}; }

  RoomRules rules_;
  Index channels_, stride_ = 0, averaged_ = 0, seen_ = 0;
  bool has_reference_ = false;
  double stretch_ = 0;  // by which echo times are longer than room_'s
  double noise_ = 0;
  Floats heard_, room_, last_, recent_, parts_[kParts];  // (cells, stride_)
  Floats rows_, scratch_;
  std::vector<double> still_for_;  // pings
};

}  // namespace usseg
