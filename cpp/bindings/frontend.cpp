#include "bindings/arrays.hpp"
#include "bindings/parts.hpp"
#include "dispatch.hpp"
#include "frontend/points.hpp"

namespace usseg {
namespace {

const Room::Sample* checked_profile(const Table<Room::Sample>& profile, const Room& room) {
  require(profile.ndim() == 2 && profile.shape(0) == room.cells() && profile.shape(1) == room.channels(),
          "the profile's shape is not the room's");
  require(reinterpret_cast<uintptr_t>(profile.data()) % alignof(Room::Sample) == 0,
          "the profile is not aligned");
  return profile.data();
}

// These calls take microseconds and keep the GIL, which guards their state.
void bind_room(py::module_& module) {
  py::class_<Room>(module, "Room")
      .def(py::init([](Index channels, Index cells, double phase_step, Index direct_start, Index direct_stop,
                       Index gate_start, Index body_cells, double pulse_variance, double largest_stretch,
                       Index warm_up, Index search_period, double settling, double first_settling,
                       double adaptation_rate, double recent_rate) {
             return Room({cells, phase_step, direct_start, direct_stop, gate_start, body_cells,
                          pulse_variance, largest_stretch, warm_up, search_period, settling, first_settling,
                          adaptation_rate, recent_rate},
                         channels);
           }),
           "channels"_a, "cells"_a, "phase_step"_a, "direct_start"_a, "direct_stop"_a, "gate_start"_a,
           "body_cells"_a, "pulse_variance"_a, "largest_stretch"_a, "warm_up"_a, "search_period"_a,
           "settling"_a, "first_settling"_a, "adaptation_rate"_a, "recent_rate"_a)
      .def(
          "learn",
          [](Room& room, const Table<Room::Sample>& profile) { room.learn(checked_profile(profile, room)); },
          "profile"_a)
      .def(
          "keep_channels",
          [](Room& room, const Table<int32_t>& columns) { room.keep_channels(owned(columns)); }, "columns"_a)
      .def(
          "cancel",
          [](Room& room, const Table<Room::Sample>& profile) {
            const FlushDenormals flush;
            room.cancel(checked_profile(profile, room), kCheckSignals);
          },
          "profile"_a)
      .def("spare", &Room::spare, "cell"_a)
      .def_property_readonly("noise", &Room::noise)
      .def("powers",
           [](const Room& room) {
             Output powers({Index{3}, room.cells()});
             auto out = powers.mutable_unchecked<2>();
             for (Index cell = 0; cell < room.cells(); ++cell) {
               out(0, cell) = room.echo_power(cell), out(1, cell) = room.explained_power(cell);
               out(2, cell) = room.motion_power(cell);
             }
             return powers;
           })
      .def("parts", &parts_table<Room>);
}

void bind_point_finder(py::module_& module) {
  py::class_<PingPoints>(module, "PingPoints");
  py::class_<PointFinder>(module, "PointFinder")
      .def(py::init([](const Locator* locator, double cell_depth, std::array<double, 2> edges,
                       std::array<double, 3> centre, std::array<double, 3> emitter,
                       std::array<double, 3> camera, const Table<float>& modes, Index unknown_cells) {
             return PointFinder(locator, {cell_depth, edges, centre, emitter}, camera, owned(modes),
                                unknown_cells);
           }),
           py::keep_alive<1, 2>(), "locator"_a, "cell_depth"_a, "edges"_a, "centre"_a, "emitter"_a,
           "camera"_a, "modes"_a, "unknown_cells"_a)
      .def(
          "find",
          [](const PointFinder& finder, const Room& room) {
            const FlushDenormals flush;
            return finder.find(room);
          },
          "room"_a)
      .def(
          "floors",
          [](const PointFinder& finder, const Room& room) {
            return Table<float>(room.cells(), finder.floors(room).data());
          },
          "room"_a)
      .def(
          "describe",
          [](const PointFinder& finder, const Room& room, const Table<double>& peaks,
             const Table<float>& beam_powers) {
            const auto table = owned(peaks);
            const Floats powers = owned(beam_powers);
            const Index count = length(table) / kReflectorFields;
            require(length(powers) == (Room::kParts - 1) * count, "each peak needs a beam of each part");
            return finder.describe(room, finder.floors(room), {table.data(), count, powers.data()});
          },
          "room"_a, "peaks"_a, "beam_powers"_a)
      .def_readonly_static("view_margin", &PointFinder::kViewMargin);
  py::class_<PointHistory>(module, "PointHistory")
      .def(py::init<Index, std::vector<Index>, bool, std::array<float, 5>>(), "points"_a, "ages"_a,
           "has_shapes"_a, "view"_a)
      .def(
          "add",
          [](PointHistory& history, const PingPoints& ping, double time, bool after_gap) {
            Output inputs({history.fields(), history.points()});
            const FlushDenormals flush;
            return std::pair(inputs, history.add(ping, time, after_gap, inputs.mutable_data()));
          },
          "ping"_a, "time"_a, "after_gap"_a);
}

}  // namespace

void bind_frontend(py::module_ module) {
  bind_room(module);
  bind_point_finder(module);
  module.def(
      "round_to_half",
      [](const Table<float>& values) {
        Floats padded = owned(values);
        padded.resize(round_up(length(padded), kMaxLanes));
        kernels<FrontendKernels>().round_to_half(padded.data(), length(padded), padded.data());
        return Output(std::vector<Index>(values.shape(), values.shape() + values.ndim()), padded.data());
      },
      "values"_a);
}

}  // namespace usseg
