"""One ping's step for all tracks: start one, update each from the cues near it, and drop the least wanted."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from usseg.frontend.cues import SHAPE
from usseg.models.follow_net.senses import WIDTH, Sighting, Surroundings, exact_product, locate, over_floor
from usseg.runtime.tracks import TRACKS
from usseg.runtime.verdicts import PLAUSIBLE

CUES = SHAPE[1]
MEMORY, HEADS, TRENDS, SOCIAL = 96, 4, 48, 16
JOINED = 144
TREND_TIMES = (2.0, 8.0)
"""Time constants in seconds. Training looks back only a second, and these see a whole breath."""
ROWS, COLUMNS, INKS = 10, 7, 4
SKETCH, SKETCH_CELL, SKETCH_TIME = ROWS * COLUMNS * INKS, 0.2, 0.6
"""A small picture that hangs at each track and gathers its cues: its size, a cell's metres, its seconds."""
GIST = 40
ACTIVITY_TIME = 3.0
CLAIM, SAME = 0.55, 0.35
"""Metres from a track within which no other starts, and within which a doubtful one is its duplicate."""
NOWHERE = 60.0
"""The range in metres at which a spare track waits."""
DROPOUT = 0.1
LEAST_WORTH = 0.015
TRUST = (1, 1, 1, 0.5, 0.5, 0.5)
"""The examiner's share in a corrected centre and velocity."""


class Tracks(NamedTuple):
    """Whatever is followed, a person or not. Each is (batch, tracks, its size in SIZES)."""

    memory: Tensor
    trends: Tensor
    sketch: Tensor
    centre: Tensor
    velocity: Tensor
    origin: Tensor
    """Where it started, which tells how far it has come."""
    belief: Tensor
    """The probability that it is a person."""
    activity: Tensor
    """The share of recent pings that had a cue near it."""
    age: Tensor


SUMMARY = MEMORY + JOINED + SKETCH
SIZES = [MEMORY, len(TREND_TIMES) * TRENDS, SKETCH, 3, 3, 3, 1, 1, 1]
LEARNT = 3
"""So many of them carry gradients from ping to ping."""


class Step(NamedTuple):
    """After a ping. All but `state` and `kept` are (batch, TRACKS + 1, ...), with the new track last."""

    state: Tensor
    """(batch, TRACKS, sum(SIZES))."""
    kept: Tensor
    """(batch, TRACKS): which tracks those are."""
    report: Tensor
    """See `usseg.runtime.tracks.REPORT`."""
    summary: Tensor
    """(..., SUMMARY), from which the outline is drawn."""
    nearby: Tensor
    """(..., 3): the middle of the cues around each, where a track that is nobody should stay."""


def corrected(state: Tensor, verdicts: Tensor) -> Tensor:
    """A state whose plausible tracks are where the examiner's (batch, TRACKS, columns) reports put them.

    Left to itself, a faint person's track drifts off to whoever is loudest. `state` may have more columns.
    """
    learnt, motion, origin, belief, rest = state.split(
        [sum(SIZES[:LEARNT]), 6, 3, 1, int(state.shape[2]) - sum(SIZES) + 2], 2
    )
    presence, told, _ = verdicts.split([1, 6, int(verdicts.shape[2]) - 7], 2)
    is_plausible = (presence > PLAUSIBLE).float()
    motion = motion + is_plausible * state.new_tensor(TRUST) * (told - motion)
    return torch.cat([learnt, motion, origin, belief.maximum(is_plausible * presence.sigmoid()), rest], 2)


class Tracker(nn.Module):
    """The layers that each track runs on its own memory."""

    def __init__(self) -> None:
        super().__init__()
        self.placed = nn.Linear(10, WIDTH, bias=False)
        self.again = nn.Linear(WIDTH, WIDTH)
        self.weigh = nn.Linear(WIDTH, HEADS + INKS)
        self.gist = nn.Linear(SKETCH, GIST)
        self.narrowness = nn.Parameter(torch.tensor([3.0, 6.0, 2.0, 1.0]))
        self.social = nn.Linear(11, SOCIAL)
        heard = HEADS * (WIDTH + 5)
        self.join = nn.Linear(heard + WIDTH + SOCIAL + GIST + 17, JOINED)
        self.gates = nn.Linear(JOINED, 2 * MEMORY + TRENDS)
        self.judge = nn.Sequential(
            nn.Linear(MEMORY + JOINED + SIZES[1], 128),
            nn.ReLU(),
            nn.Linear(128, 64),
            nn.ReLU(),
            nn.Linear(64, 16),
        )
        with torch.no_grad():
            self.gates.bias[:MEMORY] = torch.linspace(0, -4, MEMORY)  # from quick cells to slow ones
            self.judge[-1].weight.zero_()  # type: ignore[operator]
        blank = torch.zeros(1, 1, sum(SIZES))
        Tracks(*blank.split(SIZES, 2)).centre[..., 2] = NOWHERE
        constants = {
            "blank": blank,
            "nowhere": torch.tensor([0, 0, NOWHERE]),
            "others": 1 - torch.eye(TRACKS + 1)[..., None],
            "trend_times": torch.tensor(TREND_TIMES).repeat_interleave(TRENDS),
            "scales": torch.cat([1.5 * torch.eye(4), 6 * torch.eye(4)], 1),
            "cell_scales": torch.tensor([[0.0, 1]] * ROWS + [[1, 0]] * COLUMNS) / SKETCH_CELL,
            "cell_centres": torch.cat([torch.arange(n) - (n - 1) / 2 for n in (ROWS, COLUMNS)])[:, None],
            "tie_breaks": 1e-3 * torch.arange(TRACKS + 1),
        }
        for name, constant in constants.items():
            self.register_buffer(name, constant, persistent=False)

    blank: Tensor
    nowhere: Tensor
    others: Tensor
    trend_times: Tensor
    scales: Tensor
    cell_scales: Tensor
    cell_centres: Tensor
    tie_breaks: Tensor

    def forward(self, state: Tensor, seen: Sighting, around: Surroundings) -> Step:
        """`state` is the last step's, or `blank` for each track."""
        learnt, known = state.split([sum(SIZES[:LEARNT]), sum(SIZES[LEARNT:])], 2)
        tracks = Tracks(*learnt.split(SIZES[:LEARNT], 2), *known.detach().split(SIZES[LEARNT:], 2))
        tracks = self._with_new_track(tracks, seen, around)
        places = locate(tracks.centre, around.metric)
        heard, marks, closeness = self._listen(tracks, places, seen)
        age = tracks.age + around.interval
        sketch = tracks.sketch + around.interval / age.clamp(max=SKETCH_TIME) * (marks - tracks.sketch)
        social, crowding = self._meet(tracks, places)
        own = self._describe(tracks, places, around)
        scene = seen.scene.expand(-1, TRACKS + 1, -1)
        joined = self.join(torch.cat([heard, scene, social, self.gist(sketch).relu(), own], 2)).relu()

        gate, news = self.gates(joined).float().split([MEMORY, MEMORY + TRENDS], 2)
        news, trend = news.tanh().split([MEMORY, TRENDS], 2)
        rates = (gate.sigmoid() + around.interval / age.clamp(max=TREND_TIMES[0])).clamp(max=1)
        memory = tracks.memory + rates * (news - tracks.memory)
        rates = around.interval / torch.minimum(age, self.trend_times)
        trends = tracks.trends + rates * (torch.cat([trend, trend], 2) - tracks.trends)
        summary = torch.cat([memory, joined.float()], 2)
        presence, shift, push, gains, verdicts = (
            self.judge(self._thinned(torch.cat([summary, trends], 2))).float().split([1, 3, 3, 5, 4], 2)
        )

        # A Kalman filter's form, with the measurement and the gains learnt.
        gain, keep, follow = gains.sigmoid().split([3, 1, 1], 2)
        towards = heard[:, :, WIDTH : WIDTH + 3]
        change = gain * (towards + 0.4 * shift) * around.axes
        centre = tracks.centre + change
        velocity = (keep * tracks.velocity + 3 * follow * change + 0.2 * push * around.axes).clamp(-4, 4)
        presence = presence - 40 * (places[:, :, 3:4] > NOWHERE / 2).float()
        belief, hit = presence.sigmoid(), closeness.amax(2, keepdim=True)
        activity = tracks.activity + around.interval / age.clamp(0.15, ACTIVITY_TIME) * (
            hit - tracks.activity
        )

        # Things that are known not to be people are worth keeping too, or they would be met afresh.
        worth = belief + 0.2 * activity
        rivals = (crowding * worth[:, None]).amax(2)
        worth = torch.where((rivals > worth) & (belief < 0.3), 0, worth)
        waiting = torch.where(worth > LEAST_WORTH, centre, self.nowhere)
        known = torch.cat([waiting, velocity, tracks.origin, belief, activity, age], 2)
        everything, kept = torch.cat([memory, trends, sketch, known], 2), worth[:, :, 0].topk(TRACKS).indices
        state = everything.gather(1, kept[:, :, None].expand(-1, -1, sum(SIZES)))
        report = torch.cat([presence, centre, velocity, verdicts], 2)
        pulled = tracks.centre + exact_product(closeness, seen.places[:, :, :3])
        return Step(
            state,
            kept,
            report,
            torch.cat([summary, sketch], 2),
            pulled / (closeness.sum(2, keepdim=True) + 1),
        )

    def _thinned(self, features: Tensor) -> Tensor:
        """Dropout, with one mask for all of a ping's tracks, which is far quicker to draw."""
        return (
            features * functional.dropout(torch.ones_like(features[:, :1]), DROPOUT)
            if self.training
            else features
        )

    def _with_new_track(self, tracks: Tracks, seen: Sighting, around: Surroundings) -> Tracks:
        """The tracks moved on by a ping, and one more at the likeliest cue that none of them claims."""
        centres, (xyz, _, level) = (
            tracks.centre + around.interval * tracks.velocity,
            seen.places.split([3, 1, 3], 2),
        )
        is_free = _distances(level, exact_product(centres, around.metric)).amin(2, keepdim=True) > CLAIM**2
        odds = torch.where(is_free, seen.bodily.detach(), -100)
        best, index = odds.topk(1, 1)
        apart = _squares(level - level.gather(1, index.expand(-1, -1, 3)))
        start = exact_product((odds.clamp(max=1) - 6 * apart).transpose(1, 2).softmax(2), xyz)
        start = torch.where(best > -20, start, self.nowhere)
        blank = self.blank.expand(int(start.shape[0]), -1, -1)
        new = Tracks(*blank.split(SIZES, 2))._replace(centre=start, origin=start)
        return Tracks(
            *(torch.cat(pair, 1) for pair in zip(tracks._replace(centre=centres), new, strict=True))
        )

    def _listen(self, tracks: Tracks, places: Tensor, seen: Sighting) -> tuple[Tensor, Tensor, Tensor]:
        """Each track's weighted means of the cues, their marks on its sketch, and how close each cue is.

        A cue is heard by its two nearest tracks alone, so the work hardly grows with their number.
        """
        apart = _distances(seen.places[:, :, 4:], places[:, :, 4:]) + self.tie_breaks  # (batch, cues, tracks)
        first = (apart <= apart.amin(2, keepdim=True)).float()
        rest = apart + 1e6 * first
        owners = torch.cat([first, (rest <= rest.amin(2, keepdim=True)).float()], 1)  # (batch, pairs, tracks)
        apart = apart - seen.absence
        closeness = (-2.5 * apart.clamp(max=20)).exp()
        claims = closeness * tracks.belief.transpose(1, 2)
        whereabouts = [apart.clamp(max=30), closeness, claims.sum(2, keepdim=True) - claims]
        apart, near, rivals = ((_twice(part) * owners).sum(2, keepdim=True) for part in whereabouts)

        offsets = _twice(seen.places[:, :, :4]) - exact_product(owners, places[:, :, :4])
        where = torch.cat([exact_product(offsets, self.scales).tanh(), near, rivals], 2)
        cues = self.placed(where) + _twice(seen.features)
        cues = self.again(cues.relu()).relu()  # (batch, pairs, WIDTH)
        weights, inks = self.weigh(cues).float().split([HEADS, INKS], 2)
        marks = self._marks(first, offsets[:, :CUES], ((inks + 1) * (-0.7 * apart).exp())[:, :CUES])
        weights = (weights - apart * self.narrowness.abs()).clamp(-30, 8).exp()
        weights = owners.transpose(1, 2)[:, :, None] * weights.transpose(1, 2)[:, None]
        weights = weights.flatten(1, 2)  # (batch, tracks × HEADS, pairs)
        sums = exact_product(weights, torch.cat([cues.float(), offsets.clamp(-2, 2), 0 * near + 1], 2))
        sums, mass = sums.split([WIDTH + 4, 1], 2)
        heard = torch.cat([sums / (mass + 0.3), (mass + 0.3).log() / 2], 2)
        return heard.reshape(-1, TRACKS + 1, HEADS * (WIDTH + 5)), marks, closeness.transpose(1, 2)

    def _marks(self, owners: Tensor, offsets: Tensor, inks: Tensor) -> Tensor:
        """(batch, tracks, SKETCH): each cue's inks, in the four cells around it on its nearest track's."""
        cells = self.cell_scales @ offsets[:, :, :2].transpose(1, 2)  # (batch, ROWS + COLUMNS, cues)
        rows, columns = (
            (1 - (cells - self.cell_centres.to(cells.dtype)).abs()).relu().split([ROWS, COLUMNS], 1)
        )
        tents = (rows[:, :, None] * columns[:, None]).flatten(1, 2)
        shares = (owners.transpose(1, 2)[:, :, None] * inks.transpose(1, 2)[:, None]).flatten(1, 2)
        marks = (shares @ tents.transpose(1, 2)).reshape(-1, TRACKS + 1, SKETCH).float()
        return marks.clamp(-2, 2)

    def _meet(self, tracks: Tracks, places: Tensor) -> tuple[Tensor, Tensor]:
        """What the other tracks mean to each, which may be their ghost, and which share its place."""
        own = torch.cat([places, tracks.velocity, tracks.age], 2)
        offsets, level, speeds, ages = (own[:, None] - own[:, :, None]).split([4, 3, 3, 1], 3)
        apart = _squares(level)
        features = torch.cat([0.6 * offsets, 3 * offsets, 3 * apart, _squares(speeds), ages], 3).tanh()
        weights = (tracks.belief + 0.2 * tracks.activity)[:, None] * self.others
        return 2 * (self.social(features).relu() * weights).amax(2), (apart < SAME**2).float() * self.others

    def _describe(self, tracks: Tracks, places: Tensor, around: Surroundings) -> Tensor:
        """(batch, tracks, 17): where each is, how it moves, and how long and how far it has come."""
        sideways, depth, reach, _ = places.split([2, 1, 1, 3], 2)
        slopes = sideways / depth.clamp(min=0.2)
        margins = 3 * (around.bounds - torch.cat([slopes.abs(), reach], 2))
        travel = _squares((tracks.centre - tracks.origin) @ around.metric)
        squashed = [
            slopes,
            margins,
            0.4 * reach - 0.8,
            2 * tracks.velocity,
            4 * _squares(tracks.velocity),
            travel,
        ]
        squashed += [5 * tracks.age, 0.4 * tracks.age, 2 * places[:, :, 5:6]]
        plain = [
            over_floor(places, around),
            tracks.activity,
            (-travel.clamp(max=2) * 10).exp(),
        ]
        return torch.cat([1.5 * torch.cat(squashed, 2).tanh(), *plain], 2)


def _twice(by_cue: Tensor) -> Tensor:
    return torch.cat([by_cue, by_cue], 1)


def _distances(these: Tensor, those: Tensor) -> Tensor:
    """(batch, n, m) squared distances, between (batch, n, 3) and (batch, m, 3) places."""
    return _squares(these) + _squares(those).transpose(1, 2) - 2 * exact_product(these, those.transpose(1, 2))


def _squares(vectors: Tensor) -> Tensor:
    """Their squared lengths, in a last axis of one."""
    return (vectors * vectors).sum(-1, keepdim=True)
