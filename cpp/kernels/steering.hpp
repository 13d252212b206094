// From spectra to the energy in each direction, through each baseline's cross-spectrum.
#pragma once

#include "kernels/vec.hpp"

namespace usseg {
namespace {

// Σ first × conj(second) over one baseline's pairs, for `count` vectors of bins.
inline void cross_spectrum(const float* spectra, Index bins, const Baselines& baselines, Index baseline,
                           Index count, Complex* out) {
  const int32_t* begin = baselines.pairs + 2 * baselines.starts[baseline];
  const int32_t* end = baselines.pairs + 2 * baselines.starts[baseline + 1];
  for (Index v = 0; v < count; ++v, spectra += kLanes) {
    Complex a{}, b{};
    for (const int32_t* pair = begin; pair < end; pair += 2) {
      const float *first = spectra + 2 * bins * pair[0], *second = spectra + 2 * bins * pair[1];
      const Complex x{load(first), load(first + bins)}, y{load(second), load(second + bins)};
      a.re += x.re * y.re, a.im += x.im * y.re;
      b.re += x.im * y.im, b.im -= x.re * y.im;
    }
    out[v] = a + b;
  }
}

void moments(const float* spectra, Index bins, const SteeringPlan& plan, float* scratch, float* out) {
  const Index subband_bins = bins / plan.subbands, count = subband_bins / kLanes;
  Complex* cross = reinterpret_cast<Complex*>(scratch);
  // Sums across lanes are cheap only kLanes at a time, so they queue here.
  Vec queue[kLanes] = {};
  Index queued = 0;
  for (Index subband = 0; subband < plan.subbands; ++subband) {
    for (Index baseline = 0; baseline < plan.baselines.count; ++baseline) {
      cross_spectrum(spectra + subband * subband_bins, bins, plan.baselines, baseline, count, cross);
      // The first baseline pairs each microphone with itself; the rest stand for two orders each.
      const float share = baseline == 0 ? 1 : 2;
      for (Index term = 0; term < plan.terms; term += 2) {
        const Vec* powers = reinterpret_cast<const Vec*>(plan.powers + term * subband_bins);
        Complex even{}, odd{};  // odd terms carry a factor i
        for (Index v = 0; v < count; ++v) {
          even.re += powers[v] * cross[v].re, even.im += powers[v] * cross[v].im;
          odd.re -= powers[count + v] * cross[v].im, odd.im += powers[count + v] * cross[v].re;
        }
        queue[queued++] = share * even.re, queue[queued++] = share * even.im;
        queue[queued++] = share * odd.re, queue[queued++] = share * odd.im;
        if (queued == kLanes) store(out, sum_each(queue)), out += kLanes, queued = 0;
      }
    }
  }
  if (queued > 0) store(out, sum_each(queue));
}

void steer(const float* moments, const SteeringPlan& plan, float* scratch, float* energies) {
  constexpr Index kBatch = 4;
  struct [[gnu::may_alias]] Arrival {
    Vec lead[kBatch];
    Complex phase[kBatch];
  };
  Arrival* arrivals = reinterpret_cast<Arrival*>(scratch);
  for (Index point = 0; point < plan.points; point += kBatch * kLanes) {
    Vec totals[kBatch] = {};
    const float* moment = moments;
    for (Index subband = 0; subband < plan.subbands; ++subband) {
      for (Index channel = 0; channel < plan.channels; ++channel) {
        const float* position = plan.positions + 3 * channel;
#pragma GCC unroll 4
        for (Index v = 0; v < kBatch; ++v) {
          const float* x = plan.directions + point + v * kLanes;
          const Vec lead = position[0] * load(x) + position[1] * load(x + plan.points) +
                           position[2] * load(x + 2 * plan.points);
          arrivals[channel].lead[v] = lead;
          arrivals[channel].phase[v] = phasor(lead * plan.centres[subband]);
        }
      }
      for (Index baseline = 0; baseline < plan.baselines.count; ++baseline, moment += 2 * plan.terms) {
        const int32_t* pair = plan.baselines.pairs + 2 * plan.baselines.starts[baseline];
        const Arrival &first = arrivals[pair[0]], &second = arrivals[pair[1]];
        const float* coefficient = moment + 2 * (plan.terms - 1);
        Vec delay[kBatch];
        Complex envelope[kBatch];
#pragma GCC unroll 4
        for (Index v = 0; v < kBatch; ++v) {
          delay[v] = second.lead[v] - first.lead[v];
          envelope[v] = {splat(coefficient[0]), splat(coefficient[1])};
        }
        do {
          coefficient -= 2;
#pragma GCC unroll 4
          for (Index v = 0; v < kBatch; ++v)
            envelope[v] = {envelope[v].re * delay[v] + coefficient[0],
                           envelope[v].im * delay[v] + coefficient[1]};
        } while (coefficient > moment);
#pragma GCC unroll 4
        for (Index v = 0; v < kBatch; ++v) {
          const Complex turned = envelope[v] * second.phase[v];
          totals[v] += turned.re * first.phase[v].re;
          totals[v] += turned.im * first.phase[v].im;
        }
      }
    }
    for (Index v = 0; v < kBatch; ++v) store(energies + point + v * kLanes, not_negative(totals[v]));
  }
}

}  // namespace
}  // namespace usseg
