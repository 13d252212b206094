#include "frontend/room.hpp"

#include <array>
#include <cmath>

#include "dispatch.hpp"
#include "require.hpp"

namespace usseg {
namespace {

using Sample = Room::Sample;

// usseg.reference.room explains these.
constexpr double kTiny = 1e-36, kWorthWarping = 1e-4, kSearchStep = 0.6;
constexpr double kNoiseOverQuartile = 1.25, kSideLobes = 3e-6, kRounding = 1e-11;
constexpr float kMovingOverNoise = 4, kRoomWavering = 0.02f, kFlankWavering = 0.002f;

// The standard product checks for infinities, which is slow and keeps loops from being vectorised.
template <typename T>
inline std::complex<T> times(std::complex<T> a, std::complex<T> b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

Sample* samples(Floats& profile, Index start) { return reinterpret_cast<Sample*>(&profile[start]); }
const FrontendKernels& simd() { return kernels<FrontendKernels>(); }

}  // namespace

Room::Room(const RoomRules& rules, Index channels) : rules_(rules), channels_(channels) {
  require(rules.cells >= 2 && rules.cells <= 1 << 24 && channels >= 1 && channels <= kMaxChannels,
          "the room's size is out of range");
  require(rules.direct_start >= 0 && rules.direct_start <= rules.direct_stop &&
              rules.direct_stop <= rules.cells && rules.gate_start >= 0 && rules.gate_start < rules.cells &&
              rules.body_cells >= 0 && rules.body_cells <= 1 << 24,
          "the room's cells are out of range");
  require(rules.phase_step > 0 && rules.phase_step < 1e6 && rules.largest_stretch > 0 &&
              rules.largest_stretch < 0.5 && rules.search_period >= 1,
          "the search for the room's stretch is out of range");
  allocate();
  room_ = last_ = recent_ = heard_;
  rows_.resize(row_start(kRows) + kMaxLanes);
  scratch_.resize(6 * round_up(cells(), kMaxLanes) + 2 * kMaxLanes);
  still_for_.assign(rules.cells, rules.settling - rules.first_settling);
}

void Room::allocate() {
  stride_ = round_up(2 * channels_, kMaxLanes);
  heard_.assign(cells() * stride_, 0);
  for (Floats& part : parts_) part = heard_;
}

void Room::learn(const Sample* profile) {
  has_reference_ = true;
  if (averaged_ < rules_.warm_up) hear(profile, levelling_gain(profile), 0), average();
}

void Room::keep_channels(const Ints& columns) {
  require(!columns.empty() && length(columns) <= channels_, "the channel count is out of range");
  for (const Index column : columns) require(column >= 0 && column < channels_, "a column names no channel");
  const Index old_stride = stride_;
  channels_ = length(columns);
  allocate();
  for (Floats* profile : {&room_, &last_, &recent_}) {
    Floats kept = heard_;
    for (Index cell = 0; cell < cells(); ++cell) {
      for (Index i = 0; i < channels_; ++i)
        samples(kept, cell * stride_)[i] = samples(*profile, cell * old_stride)[columns[i]];
    }
    *profile = std::move(kept);
  }
}

void Room::cancel(const Sample* profile, const Poll& poll) {
  const Phasor gain = levelling_gain(profile);
  if (!has_reference_ && averaged_ < rules_.warm_up) {
    hear(profile, gain, 0), average();
  } else if (seen_ % rules_.search_period == 0) {
    hear(profile, gain, 0), seek_stretch(poll);
  }
  if (std::abs(stretch_) > kWorthWarping) warp(stretch_);
  hear(profile, gain, stretch_);
  compare(0);

  const bool is_first = ++seen_ == 1;
  simd().split(
      {cells(), channels_, stride_, heard_.data(), room_.data(), last_.data(), recent_.data(),
       parts_[kEchoes].data(), parts_[kExplained].data(), parts_[kStep].data(), parts_[kMotion].data()},
      sums(), is_first, static_cast<float>(std::max(1.0 / seen_, rules_.recent_rate)), scratch_.data(),
      row(kEchoPower), row(kMotionPower));
  noise_ = std::max({kNoiseOverQuartile * lower_quartile(kEchoPower),
                     kSideLobes * largest(kEchoPower, gate_start()), kRounding * largest(kRoomPower), kTiny});
  follow_stretch();
  adapt();
}

// The gain and phase that make a ping's direct wave the room's.
Room::Phasor Room::levelling_gain(const Sample* profile) const {
  Phasor match = 0;
  double power = 0, loudest = 0;
  for (Index cell = rules_.direct_start; cell < rules_.direct_stop; ++cell) {
    const Sample* room = reinterpret_cast<const Sample*>(&room_[cell * stride_]);
    Phasor sum = 0;
    for (Index i = 0; i < channels_; ++i) {
      const Phasor direct = profile[cell * channels_ + i], known = room[i];
      sum += times(std::conj(known), direct);
      power += times(std::conj(known), known).real();
      loudest = std::max(loudest, times(std::conj(direct), direct).real());
    }
    match += sum * std::polar(1.0, -rules_.phase_step * cell);
  }
  return match != 0.0 ? power / match : 1 / (loudest > 0 ? std::sqrt(loudest) : 1);
}

// Brings a ping to baseband, with its gain, and without the turn that `stretch` gives its echoes.
void Room::hear(const Sample* profile, Phasor gain, double stretch) {
  const Phasor step = std::polar(1.0, (stretch - 1) * rules_.phase_step);
  for (Index cell = 0; cell < cells(); ++cell, gain = times(gain, step))
    *samples(scratch_, 2 * cell) = Sample(gain);
  Cells padded = view(heard_);
  if (stride_ == 2 * channels_) {
    padded.data = reinterpret_cast<const float*>(profile);
  } else {
    std::fill(heard_.begin(), heard_.end(), 0.0f);
    for (Index cell = 0; cell < cells(); ++cell)
      std::copy_n(profile + cell * channels_, channels_, samples(heard_, cell * stride_));
  }
  simd().turn(padded, scratch_.data(), heard_.data());
}

// Fills the sums, with the room's echoes `lag` cells farther. They start with the first cells that overlap.
void Room::compare(Index lag) {
  const Cells heard{heard_.data() + std::max<Index>(lag, 0) * stride_, cells() - std::abs(lag), channels_,
                    stride_};
  simd().compare(heard, room_.data() + std::max<Index>(-lag, 0) * stride_, sums());
}

void Room::average() {
  const float share = 1.0f / ++averaged_;
  for (Index i = 0; i < length(room_); ++i) room_[i] += share * (heard_[i] - room_[i]);
}

// Tries every stretch of echo times, and warps the room to the best if it is clearly better.
void Room::seek_stretch(const Poll& poll) {
  compare(0);
  const double quiet = quiet_level();
  const Index reach = static_cast<Index>(rules_.largest_stretch * cells()) + 2;
  std::vector<std::vector<Phasor>> matches;
  for (Index lag = -reach; lag <= reach; ++lag) {
    Phasor* lagged = matches.emplace_back(cells()).data();
    if (std::abs(lag) < cells()) compare(lag);
    for (Index i = 0; i < cells() - std::abs(lag); ++i) {
      lagged[i + std::max<Index>(lag, 0)] = Phasor(row(kMatchReal)[i], row(kMatchImaginary)[i]) /
                                            (quiet + row(kHeardPower)[i] + row(kRoomPower)[i]);
    }
    poll();
  }
  // Horner's rule, for several stretches at once, since each is one long chain of products.
  constexpr Index kAtOnce = 4;
  const auto scores = [&](double first, double apart) {
    std::array<Phasor, kAtOnce> totals{}, steps;
    double stretches[kAtOnce];
    for (Index j = 0; j < kAtOnce; ++j) {
      stretches[j] = std::min(first + j * apart, rules_.largest_stretch);
      steps[j] = std::polar(1.0, stretches[j] * rules_.phase_step);
    }
    for (Index cell = cells() - 1; cell >= 0; --cell) {
      for (Index j = 0; j < kAtOnce; ++j)
        totals[j] =
            times(totals[j], steps[j]) + matches[static_cast<Index>(reach + stretches[j] * cell + 0.5)][cell];
    }
    return totals;
  };
  const Index steps =
      static_cast<Index>(rules_.largest_stretch * rules_.phase_step * (cells() - 1) / kSearchStep) + 1;
  const double apart = rules_.largest_stretch / steps;
  double best = 0, to_beat = 1.5 + 1.05 * std::max(scores(stretch_, 0)[0].real(), 0.0);
  for (Index step = -steps; step <= steps; step += kAtOnce) {
    const auto tried = scores(step * apart, apart);
    for (Index j = 0; j < std::min(kAtOnce, steps + 1 - step); ++j) {
      if (tried[j].real() > to_beat) best = (step + j) * apart, to_beat = tried[j].real();
    }
    poll();
  }
  if (best != 0) warp(best);
}

// Half a Newton step toward the stretch that this ping's phases show.
void Room::follow_stretch() {
  const double quiet = quiet_level(), farthest = rules_.phase_step * (cells() - 1);
  const CellSums sum = sums();
  double slope = 0, curvature = farthest * farthest / 4;
  for (Index cell = 0; cell < cells(); ++cell) {
    const double phase = rules_.phase_step * cell, real = sum.match_real[cell],
                 imaginary = sum.match_imaginary[cell];
    const double leverage = phase / (quiet + sum.heard_power[cell] + sum.room_power[cell]);
    slope += leverage * imaginary;
    curvature += leverage * std::sqrt(real * real + imaginary * imaginary) * phase;
  }
  // The stretch chooses cells, so it must stay within the search whatever the input.
  if (std::abs(stretch_ - 0.5 * slope / curvature) <= rules_.largest_stretch)
    stretch_ -= 0.5 * slope / curvature;
}

// Moves the room's echoes to where they lie once sound takes `stretch` longer.
void Room::warp(double stretch) {
  constexpr Index kBefore = 3, kTaps = 8;
  // Echoes move but do not stretch. For a bell-shaped pulse that is an imaginary shift in time.
  const double shift = std::clamp(stretch * rules_.phase_step * rules_.pulse_variance, -0.8, 0.8);
  Floats* const profiles[] = {&room_, &last_, &recent_};
  Floats before[] = {room_, last_, recent_};
  for (Index cell = 0; cell < cells(); ++cell) {
    const double place = cell / (1 + stretch);
    const Index first = static_cast<Index>(place) - kBefore;
    // sinc(offset) × exp(−offset² / 4), less the factors that all the taps share.
    Phasor offset(place - first, -shift), bell = 1, ratio = -std::exp(offset / 2.0 - 0.25), weights[kTaps],
                                          total = 0;
    for (Phasor& weight : weights) {
      const Phasor apart = offset == 0.0 ? 1e-30 : offset;
      total += weight = times(bell, std::conj(apart)) / times(apart, std::conj(apart)).real();
      offset -= 1, bell = times(bell, ratio), ratio *= std::exp(-0.5);
    }
    const Phasor scale = std::polar(1.0, -stretch * rules_.phase_step * place) / total;
    // The direct wave is the yardstick for every ping, so the room's stays as it was.
    for (Index which = cell < rules_.direct_stop; which < 3; ++which) {
      Sample* out = samples(*profiles[which], cell * stride_);
      std::fill_n(out, channels_, 0);
      for (Index tap = 0; tap < kTaps; ++tap) {
        const Sample weight(times(weights[tap], scale));
        const Sample* from = samples(before[which], std::clamp<Index>(first + tap, 0, cells() - 1) * stride_);
        for (Index i = 0; i < channels_; ++i) out[i] += times(weight, from[i]);
      }
    }
  }
  stretch_ = 0;
}

void Room::spare(Index cell) {
  require(cell >= 0 && cell < cells(), "the cell is out of range");
  std::fill(still_for_.begin() + std::max<Index>(cell - rules_.body_cells, 0),
            still_for_.begin() + std::min(cell + rules_.body_cells + 1, cells()), 0);
}

// Takes in changes that have been still for long, with nothing moving around them.
void Room::adapt() {
  for (double& pings : still_for_) ++pings;
  const float *heard = row(kHeardPower), *room = row(kRoomPower), *motion = row(kMotionPower);
  const float least = kMovingOverNoise * static_cast<float>(noise_);
  for (Index cell = gate_start(), reset = 0; cell < cells(); ++cell) {
    const float around = heard[cell - 2] + heard[cell - 1] + heard[cell] + heard[cell + 1] + heard[cell + 2];
    if (!(motion[cell] > least + kRoomWavering * room[cell] + kFlankWavering * around)) continue;
    for (reset = std::max(reset, cell - rules_.body_cells);
         reset < std::min(cell + rules_.body_cells + 1, cells());)
      still_for_[reset++] = 0;
  }
  const float rate = rules_.adaptation_rate;
  for (Index cell = 0; cell < cells(); ++cell) {
    if (still_for_[cell] < rules_.settling || (cell >= rules_.direct_start && cell < rules_.direct_stop))
      continue;
    for (Index i = cell * stride_; i < (cell + 1) * stride_; ++i) room_[i] += rate * (heard_[i] - room_[i]);
  }
}

// Of the cells in the gate.
double Room::lower_quartile(Row power) const {
  const Index count = cells() - gate_start();
  return simd().ranked(row(power) + gate_start(), count, count / 4);
}

double Room::largest(Row power, Index from) const {
  return *std::max_element(row(power) + from, row(power) + cells());
}

// Every cell above this power has the same say in the stretch.
double Room::quiet_level() const {
  return 2 * lower_quartile(kHeardPower) + 1e-9 * largest(kRoomPower) + kTiny;
}

}  // namespace usseg
