// From spectra to the energy in each direction, through each baseline's cross-spectrum.
#pragma once

#include "kernels/vec.hpp"

namespace usseg {
namespace {

// Σ first × conj(second) over one baseline's pairs, for `count` vectors of bins above a sub-band's centre and
// their mirrors below it. Even powers need only their sums, and odd powers their differences.
inline void cross_spectrum(const float* spectra, Index bins, const Baselines& baselines, Index baseline,
                           Index count, Complex* sums, Complex* differences) {
  const int32_t* begin = baselines.pairs + 2 * baselines.starts[baseline];
  const int32_t* end = baselines.pairs + 2 * baselines.starts[baseline + 1];
  for (Index v = 0; v < count; ++v, spectra += kLanes) {
    Complex sides[2] = {};
    for (const int32_t* pair = begin; pair < end; pair += 2) {
#pragma GCC unroll 2
      for (Index side = 0; side < 2; ++side) {
        const float* at = spectra + side * count * kLanes;
        const float *first = at + 2 * bins * pair[0], *second = at + 2 * bins * pair[1];
        const Complex x{load(first), load(first + bins)}, y{load(second), load(second + bins)};
        sides[side].re += x.re * y.re + x.im * y.im, sides[side].im += x.im * y.re - x.re * y.im;
      }
    }
    sums[v] = sides[0] + sides[1], differences[v] = sides[0] - sides[1];
  }
}

void moments(const float* spectra, Index bins, const SteeringPlan& plan, float* scratch, float* out) {
  const Index subband_bins = bins / plan.subbands, count = subband_bins / 2 / kLanes;
  Complex *sums = reinterpret_cast<Complex*>(scratch), *differences = sums + count;
  // Sums across lanes are cheap only kLanes at a time, so they queue here.
  Vec queue[kLanes] = {};
  Index queued = 0;
  for (Index subband = 0; subband < plan.subbands; ++subband) {
    for (Index baseline = 0; baseline < plan.baselines.count; ++baseline) {
      cross_spectrum(spectra + subband * subband_bins, bins, plan.baselines, baseline, count, sums,
                     differences);
      // The first baseline pairs each microphone with itself; the rest stand for two orders each.
      const float share = baseline == 0 ? 1 : 2;
      const Index terms = plan.baselines.terms[baseline], first_row = terms * (terms - 2) / 4;
      for (Index term = 0; term < terms; term += 2) {
        const Vec* powers = reinterpret_cast<const Vec*>(plan.powers) + (first_row + term) * count;
        Complex even{}, odd{};  // odd terms carry a factor i
        for (Index v = 0; v < count; ++v) {
          even.re += powers[v] * sums[v].re, even.im += powers[v] * sums[v].im;
          odd.re -= powers[count + v] * differences[v].im, odd.im += powers[count + v] * differences[v].re;
        }
        queue[queued++] = share * even.re, queue[queued++] = share * even.im;
        queue[queued++] = share * odd.re, queue[queued++] = share * odd.im;
        if (queued == kLanes) store(out, sum_each(queue)), out += kLanes, queued = 0;
      }
    }
  }
  if (queued > 0) store(out, sum_each(queue));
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
    const float* term = moment + 2 * kTerms - 4;
    Complex even{splat(term[0]), splat(term[1])}, odd{splat(term[2]), splat(term[3])};
#pragma GCC unroll 6
    for (Index left = kTerms - 2; left > 0; left -= 2) {
      term -= 4;
      even = {even.re * square + term[0], even.im * square + term[1]};
      odd = {odd.re * square + term[2], odd.im * square + term[3]};
    }
    const Complex fringe = second.phase[v] * Complex{first.phase[v].re, -first.phase[v].im};
    parts.even[v] += fringe.re * even.re - fringe.im * delay * odd.im;
    parts.odd[v] += fringe.re * delay * odd.re - fringe.im * even.im;
  }
}

// Baselines come sorted by their number of terms, and each number has its own unrolled loop.
template <Index kTerms = 2>
[[gnu::always_inline]] inline void add_baselines(const Baselines& baselines, Index baseline,
                                                 const Arrival* arrivals, const float*& moment,
                                                 Parts& parts) {
  for (; baseline < baselines.count && baselines.terms[baseline] == kTerms;
       ++baseline, moment += 2 * kTerms) {
    const int32_t* pair = baselines.pairs + 2 * baselines.starts[baseline];
    add_baseline<kTerms>(arrivals[pair[0]], arrivals[pair[1]], moment, parts);
  }
  if constexpr (kTerms < kMaxTerms) add_baselines<kTerms + 2>(baselines, baseline, arrivals, moment, parts);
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
