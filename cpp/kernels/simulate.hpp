// The simulator's kernels, each for one ping. usseg/reference/simulation.py defines them.
#pragma once

#include "kernels/api.hpp"

namespace usseg {

// An ellipsoid or a box.
struct Solid {
  float centre[3];
  float axes[3][3];  // each a column
  float radii[3];
};

// normal · p = offset. With a zero normal, it mirrors nothing.
struct Plane {
  float normal[3];
  float offset;
};

// A set of paths is (kPathFields, paths).
enum PathField { kSourceX, kSourceY, kSourceZ, kTravelled, kReal, kImaginary, kSlide, kPathFields };
enum class Law { kLobed, kLommelSeeliger, kFlat, kGrazing };

constexpr Index kMaxParts = 256;
constexpr Index kSpotFields = 8;  // its place and its facing on the unit sphere, and its complex amplitude
constexpr Index kCreases = 4;
constexpr Index kGlintFields = 4 * kCreases + 1;  // each crease's three rates and its phase; a gain
constexpr Index kPlacedFields = 9;                // place, normal and slide
constexpr float kFullClearance = 2;
constexpr Index kSpreadTaps = 4;
constexpr Index kSpreadPhases = 512;

struct ScatterPlan {
  Index parts, spots;
  const float* spot_table;   // (kSpotFields, spots)
  const int32_t* owners;     // (spots)
  const float* glint_table;  // (kGlintFields, parts)
  Law law;
  float sheen, wrinkles;
  Plane out, back;  // what the sound bounces off on its way to the figure, and from it
  float reflection;
  const Plane* walls;
  Index wall_count;
  float emitter[3], sharpness, sidelobes;
};

struct Microphone {
  float position[3];
  float delay;
  float gain[2];
};

struct ArrivalPlan {
  const Microphone* mics;
  Index mic_count, samples;
  const float* spread;       // (kSpreadPhases, kSpreadTaps, twice)
  const float* wavenumbers;  // (eddies, 3), in cycles a metre
  Index eddies;
  float rate, centre;
  float absorption;  // nepers a metre
  float baffle, faintest;
  float deaf_from, deaf_to;
};

struct Emission {
  Index sample;
  float fraction, slowness;
  float gain[2];
  const float* eddies;  // (eddies, amplitude and cycles)
};

// Both sizes are products of 2, 3 and 5.
struct ReceivePlan {
  Index mics, samples;
  Index size, outputs, count;
  const float *cut_twiddles, *output_twiddles;
  const float* sound;   // (size, 2)
  const int32_t* bins;  // (size), or −1 for those that are dropped
  float noise;
  uint32_t key;
  bool is_real;
};

struct SimulateKernels {
  static const SimulateKernels baseline, avx2, avx512, neon;

  // points is (3, spots + parts). reversed, which may be null, takes the same route the other way.
  // scratch is kPlacedFields × spots.
  void (*scatter)(const Solid* parts, const float* slides, const ScatterPlan&, float* scratch, float* points,
                  float* paths, float* reversed);
  void (*clearance)(const Solid*, Index solids, const float* origin, const float* points,
                    const int32_t* owners, Index count, float* out);
  void (*first_hit)(const Solid*, Index solids, const float* origin, const float* points, Index count,
                    float reach, float* out);
  // tape is (mics, samples, 2), and scratch kPathFields × (count + kMaxLanes).
  void (*arrive)(const float* paths, const float* weights, Index count, const Emission&, const ArrivalPlan&,
                 float* scratch, float* tape);
  // tape starts at the cut, others is (mics, size, 2) or null, gains is (size, 2), and out is (count, 2 ×
  // mics). scratch is 4 × kMaxLanes × (kMaxLanes + the larger of size and outputs).
  void (*receive)(const float* tape, const float* others, const float* gains, uint32_t counter,
                  const ReceivePlan&, float* scratch, float* out);
  // The sums are clipped at full scale.
  void (*add_noise)(float* values, Index count, float level, uint32_t first, uint32_t key);
  void (*to_halves)(const float* values, Index count, float scale, uint16_t* out);
};

}  // namespace usseg
