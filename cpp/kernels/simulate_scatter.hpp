// A figure's echoes along one route: its diffuse scatterers, and a glint from each part.
#pragma once

#include "kernels/simulate_math.hpp"

namespace usseg {
namespace {
namespace simulate {

struct Echoes {
  Vec3 points;
  Complex amplitudes;
};

inline Vec3 mirrored(Vec3 points, const Plane& plane) {
  const Vec3 normal = splat3(plane.normal);
  return points - normal * (2 * (dot(normal, points) - plane.offset));
}

// placed is (kPlacedFields, spots).
inline void place_spots(const Solid* parts, const float* slides, const ScatterPlan& plan, float* placed) {
  using Four [[gnu::vector_size(16)]] = float;
  Four maps[kMaxParts][7];
  for (Index p = 0; p < plan.parts; ++p) {
    const Solid& part = parts[p];
    for (int j = 0; j < 3; ++j) {
      const Four axis = {part.axes[0][j], part.axes[1][j], part.axes[2][j], 0};
      maps[p][j] = axis * part.radii[j], maps[p][3 + j] = axis / part.radii[j];
    }
    maps[p][6] = Four{part.centre[0], part.centre[1], part.centre[2], 0};
  }
  const Index n = plan.spots;
  for (Index i = 0; i < n; ++i) {
    const Index owner = plan.owners[i];
    const Four* map = maps[owner];
    const float* spot = plan.spot_table + i;
    const Four place = map[6] + map[0] * spot[0] + map[1] * spot[n] + map[2] * spot[2 * n];
    const Four normal = map[3] * spot[3 * n] + map[4] * spot[4 * n] + map[5] * spot[5 * n];
#pragma GCC unroll 3
    for (Index j = 0; j < 3; ++j) {
      placed[j * n + i] = place[j], placed[(3 + j) * n + i] = normal[j];
      placed[(6 + j) * n + i] = slides[3 * owner + j];
    }
  }
}

inline Vec diffuse_power(Vec3 normal, Vec3 to_source, Vec3 to_receiver, const ScatterPlan& plan) {
  const Vec lit = greatest(dot(normal, to_source), 0), heard = greatest(dot(normal, to_receiver), 0);
  if (plan.law == Law::kLommelSeeliger) return 2 * lit * heard / (lit + heard + 1e-6f);
  if (plan.law == Law::kFlat) return 0.5f * least(5 * least(lit, heard), splat(1));
  if (plan.law == Law::kGrazing) return 2 * least(lit, heard) * (1 - least(lit, heard));
  const Vec facing = greatest(dot(normal, unit(to_source + to_receiver)), 1e-2f);
  return lit * heard * (1 + plan.sheen / 2) * exponential(plan.sheen * logarithm(facing));
}

// Of the first `count` parts. table is their columns of the plan's.
inline Echoes glints(const Solid* parts, const float* table, Index count, Vec3 source, Vec3 receiver,
                     const ScatterPlan& plan) {
  float fields[15][kLanes];
  for (Index lane = 0; lane < kLanes; ++lane) {
    const Solid& part = parts[lane < count ? lane : 0];
    for (int i = 0; i < 3; ++i) {
      fields[i][lane] = part.centre[i], fields[12 + i][lane] = part.radii[i];
      for (int j = 0; j < 3; ++j) fields[3 + 3 * j + i][lane] = part.axes[i][j];
    }
  }
  const auto field = [&](int i) { return Vec3{load(fields[i]), load(fields[i + 1]), load(fields[i + 2])}; };
  const Vec3 centre = field(0), first = field(3), second = field(6), third = field(9);
  const Vec3 squares = field(12) * field(12);
  const auto reach_from = [&](Vec3 point) {
    const Vec out = norm(source - point), back = norm(receiver - point);
    return 2 * out * back / (out + back);
  };

  // The mirror point is the nearest one to a viewpoint between the two.
  const Vec3 between = unit(unit(source - centre) + unit(receiver - centre)) * reach_from(centre);
  const Vec3 view = {dot(first, between), dot(second, between), dot(third, between)};
  const Vec3 weights = squares * view * view;
  Vec multiplier = root(total(weights));
  for (int step = 0; step < 3; ++step) {
    const Vec3 shifted = squares + multiplier, terms = weights / (shifted * shifted);
    multiplier = greatest(multiplier + total(terms) * (root(total(terms)) - 1) / total(terms / shifted), 0);
  }
  const Vec3 normal = unit(view / (squares + multiplier));
  const Vec support = root(dot(squares * normal, normal));
  const Vec3 local = squares * normal * (1 / support);
  const Vec3 point = centre + first * local.x + second * local.y + third * local.z;

  // The product and the sum of the two radii of curvature set how fast the mirrored wave spreads.
  const Vec product = squares.x * squares.y * squares.z / (support * support * support * support);
  const Vec summed = (total(squares) - dot(local, local)) / support, reach = reach_from(point);
  const Vec size = reach / 2 * root(product / (product + reach * summed + reach * reach));

  Complex flicker = {splat(__builtin_sqrtf(1 - plan.wrinkles * plan.wrinkles)), Vec{}};
  for (Index crease = 0; crease < kCreases; ++crease, table += 4 * plan.parts) {
    const Vec cycles =
        dot(load3(table, plan.parts, count), normal) + load_some(table + 3 * plan.parts, count);
    flicker = flicker + scaled(phasor(cycles), splat(plan.wrinkles / __builtin_sqrtf(kCreases)));
  }
  return {point, scaled(flicker, size * load_some(table, count))};
}

inline void scatter(const Solid* parts, const float* slides, const ScatterPlan& plan, float* placed,
                    float* points, float* paths, float* reversed) {
  const Index spots = plan.spots, stride = spots + plan.parts;
  const Vec3 emitter = splat3(plan.emitter);
  const Vec3 source = mirrored(emitter, plan.out), receiver = mirrored(Vec3{}, plan.back);

  const auto write = [&](Index first, Index count, Echoes echoes, Vec slide) {
    Vec gain = splat(plan.reflection);
    for (const Plane* wall = plan.walls; wall < plan.walls + plan.wall_count; ++wall)
      gain = select(dot(splat3(wall->normal), echoes.points) < wall->offset, gain, Vec{});
    const auto way = [&](float* to, const Plane& out, const Plane& back) {
      const Vec3 leg = mirrored(echoes.points, out) - emitter;
      const Vec travelled = norm(leg), inverse = 1 / travelled;
      const Vec beam =
          plan.sidelobes + (1 - plan.sidelobes) * exponential(plan.sharpness * (leg.z * inverse - 1));
      const Complex strength = scaled(echoes.amplitudes, gain * beam * inverse);
      store3(to, stride, mirrored(echoes.points, back), count);
      store3(to + kTravelled * stride, stride, {travelled, strength.re, strength.im}, count);
      store(to + kSlide * stride, slide, count);
    };
    store3(points + first, stride, echoes.points, count);
    way(paths + first, plan.out, plan.back);
    if (reversed) way(reversed + first, plan.back, plan.out);
  };

  place_spots(parts, slides, plan, placed);
  for (Index i = 0; i < spots; i += kLanes) {
    const Index left = spots - i;
    const auto field = [&](Index row) { return load3(placed + row * spots + i, spots, left); };
    const Vec3 point = field(0), to_source = unit(source - point), to_receiver = unit(receiver - point);
    const float* amplitudes = plan.spot_table + 6 * spots + i;
    const Complex amplitude = {load_some(amplitudes, left), load_some(amplitudes + spots, left)};
    const Vec size = root(diffuse_power(unit(field(3)), to_source, to_receiver, plan));
    write(i, left, {point, scaled(amplitude, size)}, -dot(field(6), to_source + to_receiver));
  }
  for (Index p = 0; p < plan.parts; p += kLanes) {
    const Index left = plan.parts - p;
    const Echoes echoes = glints(parts + p, plan.glint_table + p, left, source, receiver, plan);
    float slide[3][kLanes] = {};
    for (Index i = 0; i < 3 * smaller(left, kLanes); ++i) slide[i % 3][i / 3] = slides[3 * p + i];
    const Vec3 ways = unit(source - echoes.points) + unit(receiver - echoes.points);
    write(spots + p, left, echoes, -dot({load(slide[0]), load(slide[1]), load(slide[2])}, ways));
  }
}

}  // namespace simulate
}  // namespace
}  // namespace usseg
