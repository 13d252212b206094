// From spectra to the energy in each direction, through each baseline's cross-spectrum.
#pragma once

#include "kernels/vec.hpp"

namespace usseg {
namespace {

// Sums across lanes are cheap only kLanes at a time, so they queue here.
class LaneSums {
 public:
  explicit LaneSums(float* out) : out_(out) {}
  [[gnu::always_inline]] void push(Complex x) {
    queue_[queued_++] = halved(x.re, x.im);
    if (queued_ == kLanes / 2) flush();
  }
  [[gnu::noinline]] void flush() {
    if (queued_ > 0) store(out_, sum_each(queue_)), out_ += kLanes, queued_ = 0;
  }

 private:
  Vec queue_[kLanes / 2] = {};
  Index queued_ = 0;
  float* out_;
};

// Weighs Σ first × conj(second), over one baseline's pairs, by each power. `count` vectors of bins lie above
// the sub-band's centre, and their mirrors below it: even powers need their sums, odd ones their differences.
template <Index kTerms>
[[gnu::always_inline]] inline void weigh_baseline(const float* spectra, Index bins, Index count,
                                                  const int32_t* begin, const int32_t* end, const Vec* powers,
                                                  LaneSums& out) {
  Complex totals[kTerms] = {};
  for (Index v = 0; v < count; ++v, spectra += kLanes, ++powers) {
    Complex sides[2] = {};
    const int32_t* pair = begin;
    do {
#pragma GCC unroll 2
      for (Index side = 0; side < 2; ++side) {
        const float* at = spectra + side * count * kLanes;
        const float *first = at + 2 * bins * pair[0], *second = at + 2 * bins * pair[1];
        const Complex x{in_register(load(first)), in_register(load(first + bins))};
        const Complex y{in_register(load(second)), in_register(load(second + bins))};
        sides[side].re += x.re * y.re, sides[side].im += x.im * y.re;
        sides[side].re += x.im * y.im, sides[side].im -= x.re * y.im;
      }
    } while ((pair += 2) < end);
    // Odd terms carry a factor i.
    const Complex parts[2] = {sides[0] + sides[1], {sides[1].im - sides[0].im, sides[0].re - sides[1].re}};
#pragma GCC unroll 12
    for (Index term = 0; term < kTerms; ++term) {
      const Vec power = in_register(powers[term * count]);
      totals[term].re += power * parts[term % 2].re, totals[term].im += power * parts[term % 2].im;
    }
  }
#pragma GCC unroll 12
  for (Index term = 0; term < kTerms; ++term) out.push(totals[term]);
}

// Baselines come sorted by their number of terms, and each number has its own unrolled loop.
template <Index kTerms = 1>
inline void weigh_baselines(const float* spectra, Index bins, Index count, const Baselines& baselines,
                            Index baseline, const Vec* powers, LaneSums& out) {
  for (; baseline < baselines.count && baselines.terms[baseline] == kTerms; ++baseline) {
    weigh_baseline<kTerms>(spectra, bins, count, baselines.pairs + 2 * baselines.starts[baseline],
                           baselines.pairs + 2 * baselines.starts[baseline + 1], powers, out);
  }
  if constexpr (kTerms < kMaxTerms)
    weigh_baselines<kTerms + 1>(spectra, bins, count, baselines, baseline, powers + kTerms * count, out);
}

void moments(const float* spectra, Index bins, const MomentsPlan& plan, float* out) {
  const Index subband_bins = bins / plan.subbands;
  LaneSums sums(out);
  for (Index subband = 0; subband < plan.subbands; ++subband) {
    weigh_baselines(spectra + subband * subband_bins, bins, subband_bins / 2 / kLanes, plan.baselines, 0,
                    reinterpret_cast<const Vec*>(plan.powers), sums);
  }
  sums.flush();
}

constexpr Index kBatch = 2;

// How one microphone hears a batch of directions.
struct [[gnu::may_alias]] Arrival {
  Vec lead[kBatch];
  Complex phase[kBatch];
};

// Energy in a batch of directions, in the parts that keep and change their sign when delays are reversed.
struct Parts {
  Vec even[kBatch], odd[kBatch];
};

// Adds Re(exp(iω·delay) × the polynomial in delay).
template <Index kTerms>
[[gnu::always_inline]] inline void add_baseline(const Arrival& first, const Arrival& second,
                                                const float* moment, Parts& parts) {
#pragma GCC unroll 2
  for (Index v = 0; v < kBatch; ++v) {
    const Vec delay = second.lead[v] - first.lead[v], square = delay * delay;
    Complex sides[2] = {};  // Horner's rule, for the even powers and the odd
#pragma GCC unroll 12
    for (Index term = kTerms - 1; term >= 0; --term) {
      const float re = moment[2 * term], im = moment[2 * term + 1];
      Complex& side = sides[term % 2];
      side = term + 2 >= kTerms ? Complex{splat(re), splat(im)}
                                : Complex{side.re * square + re, side.im * square + im};
    }
    const Complex even = sides[0], odd = sides[1];
    const Complex fringe = second.phase[v] * Complex{first.phase[v].re, -first.phase[v].im};
    parts.even[v] += fringe.re * even.re - fringe.im * delay * odd.im;
    parts.odd[v] += fringe.re * delay * odd.re - fringe.im * even.im;
  }
}

template <Index kTerms = 1>
[[gnu::always_inline]] inline void add_baselines(const Baselines& baselines, Index baseline,
                                                 const Arrival* arrivals, const float*& moment,
                                                 Parts& parts) {
  for (; baseline < baselines.count && baselines.terms[baseline] == kTerms;
       ++baseline, moment += 2 * kTerms) {
    const int32_t* pair = baselines.pairs + 2 * baselines.starts[baseline];
    add_baseline<kTerms>(arrivals[pair[0]], arrivals[pair[1]], moment, parts);
  }
  if constexpr (kTerms < kMaxTerms) add_baselines<kTerms + 1>(baselines, baseline, arrivals, moment, parts);
}

void steer(const float* moments, const SteeringPlan& plan, float* scratch, float* energies,
           float* opposites) {
  Arrival* arrivals = reinterpret_cast<Arrival*>(scratch);
  for (Index point = 0; point < plan.points; point += kBatch * kLanes) {
    Parts parts{};
    const float* moment = moments;
    for (Index subband = 0; subband < plan.subbands; ++subband) {
      for (Index channel = 0; channel < plan.channels; ++channel) {
        const float* position = plan.positions + 3 * channel;
#pragma GCC unroll 2
        for (Index v = 0; v < kBatch; ++v) {
          const float* x = plan.directions + point + v * kLanes;
          const Vec lead = position[0] * load(x) + position[1] * load(x + plan.points) +
                           position[2] * load(x + 2 * plan.points);
          arrivals[channel].lead[v] = lead;
          arrivals[channel].phase[v] = phasor(lead * plan.centres[subband]);
        }
      }
      add_baselines(plan.baselines, 0, arrivals, moment, parts);
    }
#pragma GCC unroll 2
    for (Index v = 0; v < kBatch; ++v) {
      store(energies + point + v * kLanes, not_negative(parts.even[v] + parts.odd[v]));
      store(opposites + point + v * kLanes, not_negative(parts.even[v] - parts.odd[v]));
    }
  }
}

}  // namespace
}  // namespace usseg
