from collections.abc import Sequence

import numpy as np

from usseg._core import Locator

class Room:
    def __init__(
        self,
        channels: int,
        cells: int,
        phase_step: float,
        direct_start: int,
        direct_stop: int,
        gate_start: int,
        body_cells: int,
        pulse_variance: float,
        largest_stretch: float,
        warm_up: int,
        search_period: int,
        settling: float,
        first_settling: float,
        adaptation_rate: float,
        recent_rate: float,
    ) -> None: ...
    def learn(self, profile: np.ndarray) -> None: ...
    def keep_channels(self, columns: np.ndarray) -> None: ...
    def spare(self, cell: int) -> None: ...
    def cancel(self, profile: np.ndarray) -> None: ...
    @property
    def noise(self) -> float: ...
    def powers(self) -> np.ndarray: ...
    def parts(self) -> np.ndarray: ...

class PingPoints: ...

class PointFinder:
    view_margin: float
    def __init__(
        self,
        locator: Locator | None,
        cell_depth: float,
        edges: Sequence[float],
        centre: Sequence[float],
        emitter: Sequence[float],
        camera: Sequence[float],
        modes: np.ndarray,
        unknown_cells: int,
    ) -> None: ...
    def find(self, room: Room) -> PingPoints: ...
    def floors(self, room: Room) -> np.ndarray: ...
    def describe(self, room: Room, peaks: np.ndarray, beam_powers: np.ndarray) -> PingPoints: ...

class PointHistory:
    def __init__(self, points: int, ages: Sequence[int], has_shapes: bool, view: Sequence[float]) -> None: ...
    def add(self, ping: PingPoints, time: float, after_gap: bool) -> tuple[np.ndarray, int]: ...

def round_to_half(values: np.ndarray) -> np.ndarray: ...

class Motion:
    def __init__(
        self,
        channels: int,
        cells: int,
        direct_start: int,
        direct_stop: int,
        gate_start: int,
        recent_rate: float,
    ) -> None: ...
    def take(self, profile: np.ndarray) -> None: ...
    @property
    def quartile(self) -> float: ...
    def parts(self) -> np.ndarray: ...

class CueFinder:
    def __init__(
        self,
        locator: Locator,
        cell_depth: float,
        edges: Sequence[float],
        centre: Sequence[float],
        emitter: Sequence[float],
        unknown_cells: int,
    ) -> None: ...
    def find(self, room: Room, motion: Motion, noise: Sequence[float]) -> tuple[np.ndarray, list[int]]: ...
