// Each function takes a batch of pings. An input whose first axis is 1 serves them all.
#include "kernels/simulate.hpp"

#include <optional>

#include "bindings/arrays.hpp"
#include "dispatch.hpp"
#include "simulate/camera.hpp"

namespace usseg {
namespace {

using Point = std::array<float, 3>;
using Values = py::array_t<std::complex<float>, py::array::c_style>;
using Samples = Table<std::complex<float>>;
constexpr Index kAny = -1;
constexpr Index kSolidFields = sizeof(Solid) / sizeof(float);
constexpr Index kLongestTape = 1 << 22;  // so that a place on it, in phases, fits 32 bits

template <typename As, typename T, int kFlags>
const As* checked(const py::array_t<T, kFlags>& array, std::initializer_list<Index> shape) {
  require(array.ndim() == length(shape), "an array has the wrong number of axes");
  Index axis = 0;
  for (const Index size : shape)
    require(array.shape(axis++) == size || size == kAny, "an array has the wrong shape");
  const void* data = static_cast<const py::array&>(array).data();
  require(reinterpret_cast<uintptr_t>(data) % alignof(T) == 0, "an array is not aligned");
  return static_cast<const As*>(data);
}

// How far apart the pings' rows lie, in units of `row`.
Index ping_stride(const py::array& array, Index pings, Index row) {
  require(array.shape(0) == pings || array.shape(0) == 1, "an array has the wrong number of pings");
  return array.shape(0) == 1 ? 0 : row;
}

template <typename Work>
void for_each_ping(Index pings, Work work) {
  const py::gil_scoped_release release;
  for_each_index(pings, 1, kCheckSignals, work);
}

std::pair<Output, Output> scatter(const Table<float>& parts, const Table<float>& slides,
                                  const Table<float>& spots, const Table<int32_t>& owners,
                                  const Table<float>& glints, int law, float sheen, float wrinkles,
                                  const Table<float>& bounces, float reflection, const Table<float>& walls,
                                  Point emitter, float sharpness, float sidelobes) {
  const Solid* solids = checked<Solid>(parts, {kAny, kAny, kSolidFields});
  const Index pings = parts.shape(0), count = parts.shape(1);
  require(count <= kMaxParts, "a figure has too many parts");
  require(0 <= law && law <= static_cast<int>(Law::kGrazing), "there is no such scattering law");
  const float* slide = checked<float>(slides, {kAny, count, 3});
  const Index slide_stride = ping_stride(slides, pings, 3 * count);
  const Plane* planes = checked<Plane>(bounces, {2, 4});
  const ScatterPlan plan{count,
                         owners.size(),
                         checked<float>(spots, {kSpotFields, owners.size()}),
                         checked<int32_t>(owners, {kAny}),
                         checked<float>(glints, {kGlintFields, count}),
                         static_cast<Law>(law),
                         sheen,
                         wrinkles,
                         planes[0],
                         planes[1],
                         reflection,
                         checked<Plane>(walls, {kAny, 4}),
                         walls.size() / 4,
                         {emitter[0], emitter[1], emitter[2]},
                         sharpness,
                         sidelobes};
  require(std::all_of(plan.owners, plan.owners + plan.spots, [&](int32_t p) { return 0 <= p && p < count; }),
          "a scatterer lies on no part");
  const Index ways = std::equal(bounces.data(), bounces.data() + 4, bounces.data() + 4) ? 1 : 2;
  const Index echoes = plan.spots + count, row = kPathFields * echoes;
  Output points({pings, Index{3}, echoes}), paths({ways, pings, Index{kPathFields}, echoes});
  float *to_points = points.mutable_data(), *to_paths = paths.mutable_data();
  for_each_ping(pings, [&](Index t) {
    kernels<SimulateKernels>().scatter(
        solids + t * count, slide + t * slide_stride, plan, thread_scratch(kPlacedFields * plan.spots),
        to_points + t * 3 * echoes, to_paths + t * row, ways == 2 ? to_paths + (pings + t) * row : nullptr);
  });
  return {points, paths};
}

Output clearance(const Table<float>& ellipsoids, Point origin, const Table<float>& points,
                 const Table<int32_t>& owners) {
  const Solid* solids = checked<Solid>(ellipsoids, {kAny, kAny, kSolidFields});
  const Index pings = ellipsoids.shape(0), parts = ellipsoids.shape(1), count = owners.size();
  const float* xyz = checked<float>(points, {kAny, 3, count});
  const int32_t* owner = checked<int32_t>(owners, {count});
  const Index stride = ping_stride(points, pings, 3 * count);
  Output out({pings, count});
  float* to = out.mutable_data();
  for_each_ping(count ? pings : 0, [&](Index t) {
    kernels<SimulateKernels>().clearance(solids + t * parts, parts, origin.data(), xyz + t * stride, owner,
                                         count, to + t * count);
  });
  return out;
}

Output first_hit(const Table<float>& boxes, Point origin, const Table<float>& points, float reach) {
  const Solid* solids = checked<Solid>(boxes, {kAny, kSolidFields});
  const float* xyz = checked<float>(points, {kAny, 3, kAny});
  const Index pings = points.shape(0), count = points.shape(2), box_count = boxes.shape(0);
  Output out({pings, count});
  float* to = out.mutable_data();
  for_each_ping(count ? pings : 0, [&](Index t) {
    kernels<SimulateKernels>().first_hit(solids, box_count, origin.data(), xyz + t * 3 * count, count, reach,
                                         to + t * count);
  });
  return out;
}

void arrive(Values tape, const Table<float>& paths, const Table<float>& weights, const Table<double>& starts,
            const Table<float>& slowness, const Samples& gains, const Table<float>& eddies,
            const Table<float>& wavenumbers, const Table<float>& mics, const Table<float>& spread, float rate,
            float centre, float absorption, float baffle, float faintest, std::array<float, 2> deaf) {
  checked<float>(tape, {kAny, kAny});
  require(2 * kSpreadTaps <= tape.shape(1) && tape.shape(1) < kLongestTape && tape.size() < 1 << 29,
          "the tape is too short or too long");
  const ArrivalPlan plan{checked<Microphone>(mics, {tape.shape(0), sizeof(Microphone) / sizeof(float)}),
                         tape.shape(0),
                         tape.shape(1),
                         checked<float>(spread, {kSpreadPhases, 2 * kSpreadTaps}),
                         checked<float>(wavenumbers, {kAny, 3}),
                         wavenumbers.size() / 3,
                         rate,
                         centre,
                         absorption,
                         baffle,
                         faintest,
                         deaf[0],
                         deaf[1]};
  const Index pings = starts.size();
  const float* path = checked<float>(paths, {kAny, kPathFields, kAny});
  const Index count = paths.shape(2), stride = ping_stride(paths, pings, kPathFields * count);
  const float *weight = checked<float>(weights, {pings, count}), *slow = checked<float>(slowness, {pings});
  const float *gain = checked<float>(gains, {pings}), *eddy = checked<float>(eddies, {pings, plan.eddies, 2});
  const double* start = checked<double>(starts, {pings});
  require(std::all_of(start, start + pings, [&](double at) { return 0 <= at && at < plan.samples; }),
          "a ping starts off the tape");
  float* to = reinterpret_cast<float*>(tape.mutable_data());
  for_each_ping(pings, [&](Index t) {
    const auto sample = static_cast<Index>(start[t]);
    const Emission emission{sample,
                            static_cast<float>(start[t] - sample),
                            slow[t],
                            {gain[2 * t], gain[2 * t + 1]},
                            eddy + t * 2 * plan.eddies};
    kernels<SimulateKernels>().arrive(path + t * stride, weight + t * count, count, emission, plan,
                                      thread_scratch(kPathFields * (count + kMaxLanes)), to);
  });
}

bool has_transform(Index size) {
  for (const Index radix : {2, 3, 5}) {
    while (size > 1 && size % radix == 0) size /= radix;
  }
  return size == 1;
}

Output receive(const Samples& tape, const Table<int64_t>& firsts, const Samples& sound,
               const std::optional<Samples>& others, float noise, uint64_t key, const Samples& gains,
               const Table<int32_t>& bins, const Samples& cut_twiddles, const Samples& output_twiddles,
               Index count, bool is_real) {
  const float* from = checked<float>(tape, {kAny, kAny});
  const Index cuts = firsts.size(), mics = tape.shape(0), size = sound.size(),
              outputs = output_twiddles.size();
  const ReceivePlan plan{mics,
                         tape.shape(1),
                         size,
                         outputs,
                         count,
                         checked<float>(cut_twiddles, {size}),
                         checked<float>(output_twiddles, {outputs}),
                         checked<float>(sound, {size}),
                         checked<int32_t>(bins, {size}),
                         noise,
                         static_cast<uint32_t>(key),
                         is_real};
  require(has_transform(size) && has_transform(outputs) && 0 <= count && count <= outputs,
          "no transform has that size");
  const int64_t* first = checked<int64_t>(firsts, {cuts});
  require(std::all_of(first, first + cuts, [&](int64_t at) { return 0 <= at && at <= plan.samples - size; }),
          "a cut lies off the tape");
  const float* other = others ? checked<float>(*others, {cuts, mics, size}) : nullptr;
  const float* gain = checked<float>(gains, {cuts, size});
  Output out({cuts, count, 2 * mics});
  float* to = out.mutable_data();
  for_each_ping(cuts, [&](Index t) {
    kernels_for<SimulateKernels>(mics).receive(
        from + 2 * first[t], other ? other + 2 * t * mics * size : nullptr, gain + 2 * t * size,
        static_cast<uint32_t>((key >> 32) + t * mics * size), plan,
        thread_scratch(4 * kMaxLanes * (kMaxLanes + std::max(size, outputs))), to + 2 * t * count * mics);
  });
  return out;
}

void add_noise(Output values, float level, uint64_t key) {
  checked<float>(values, {kAny, kAny});
  float* to = values.mutable_data();
  const Index count = values.size();
  for_each_ping(1, [&](Index) {
    kernels<SimulateKernels>().add_noise(to, count, level, static_cast<uint32_t>(key >> 32),
                                         static_cast<uint32_t>(key));
  });
}

Table<uint16_t> to_halves(const Table<float>& values, float scale) {
  Table<uint16_t> halves(values.size());
  kernels<SimulateKernels>().to_halves(checked<float>(values, {kAny}), values.size(), scale,
                                       halves.mutable_data());
  return halves;
}

Table<uint8_t> draw(const Table<float>& parts, const Table<uint8_t>& labels, const Table<float>& depths,
                    double focal_length, std::array<double, 3> position) {
  const Index count = labels.size();
  const Solid* solids = checked<Solid>(parts, {kAny, count, kSolidFields});
  const uint8_t* label = checked<uint8_t>(labels, {count});
  const float* depth = checked<float>(depths, {kAny, kAny});
  const Camera camera{depths.shape(0), depths.shape(1), focal_length, position};
  const Index pixels = depths.size();
  Table<uint8_t> images({parts.shape(0), camera.rows, camera.columns});
  uint8_t* to = images.mutable_data();
  for_each_ping(parts.shape(0), [&](Index t) {
    float* nearest = thread_scratch(pixels);
    std::copy_n(depth, pixels, nearest);
    draw_parts(solids + t * count, label, count, camera, nearest, to + t * pixels);
  });
  return images;
}

}  // namespace

void bind_simulate(py::module_ module) {
  module.def("scatter", scatter, "parts"_a, "slides"_a, "spots"_a, "owners"_a, "glints"_a, "law"_a, "sheen"_a,
             "wrinkles"_a, "bounces"_a, "reflection"_a, "walls"_a, "emitter"_a, "sharpness"_a, "sidelobes"_a);
  module.def("clearance", clearance, "ellipsoids"_a, "origin"_a, "points"_a, "owners"_a);
  module.def("first_hit", first_hit, "boxes"_a, "origin"_a, "points"_a, "reach"_a);
  module.def("arrive", arrive, "tape"_a.noconvert(), "paths"_a, "weights"_a, "starts"_a, "slowness"_a,
             "gains"_a, "eddies"_a, "wavenumbers"_a, "mics"_a, "spread"_a, "rate"_a, "centre"_a,
             "absorption"_a, "baffle"_a, "faintest"_a, "deaf"_a);
  module.def("receive", receive, "tape"_a, "firsts"_a, "sound"_a, "others"_a, "noise"_a, "key"_a, "gains"_a,
             "bins"_a, "cut_twiddles"_a, "output_twiddles"_a, "count"_a, "is_real"_a);
  module.def("add_noise", add_noise, "values"_a.noconvert(), "level"_a, "key"_a);
  module.def("to_halves", to_halves, "values"_a, "scale"_a);
  module.def("draw", draw, "parts"_a, "labels"_a, "depths"_a, "focal_length"_a, "position"_a);
}

}  // namespace usseg
