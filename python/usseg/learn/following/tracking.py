"""The tracker's training step: truncated backpropagation, with its tracks carried through whole episodes."""

import copy
from typing import Any

import numpy as np
import torch
from torch import nn

from usseg.learn.cluster import Cluster
from usseg.learn.following.losses import filled_in, loss_terms
from usseg.learn.following.pools import Pool
from usseg.learn.following.streams import Streams, Stretch
from usseg.learn.following.unrolling import Carried, Run, unroll
from usseg.learn.following.variation import seeded
from usseg.models.base import Terms
from usseg.models.follow_net.network import FollowNet

PINGS = 16
"""Of each stream, in a step."""
MOST_TURNS, STEPS_A_TURN = 48, 100
"""Up to so many times as many streams take turns as a step holds, but fewer in a short run. An episode that
comes again within a few steps is learnt by heart, and teaches no more."""


class TrackingObjective(nn.Module):
    """Maps a step's number to its losses, over this process's share of the `run`'s streams.

    With `conserving`, what the labels leave out is taken from the network as it is now, so that fine-tuning
    on masks alone does not wear away its postures and falls.
    """

    def __init__(
        self,
        network: FollowNet,
        pool: Pool,
        run: dict[str, Any],
        cluster: Cluster,
        *,
        conserving: bool,
    ) -> None:
        super().__init__()
        self.network, self._pool, self._cluster, self._seed = (
            network.to(cluster.device),
            pool,
            cluster,
            run["seed"],
        )
        self._count = len(range(cluster.rank, run["batch_size"], cluster.size))
        self._in_all = self._count * min(1 + run["steps"] // STEPS_A_TURN, MOST_TURNS)
        networks = [network, *([copy.deepcopy(network).eval()] if conserving else [])]
        self._paused = [(one, Carried.blank(one, self._in_all)) for one in networks]
        self._streams: Streams | None = None

    def forward(self, step: int) -> Terms:
        episodes = self._pool(step)
        if self._streams is None:
            self._rng = np.random.default_rng([self._seed, step, self._cluster.rank])
            self._streams = Streams(episodes, self._in_all, self._rng)
        self._streams.draw_from(episodes)
        chosen = self._rng.choice(self._in_all, self._count, replace=False).tolist()
        with seeded(self._rng, self._cluster.device):
            stretch = self._streams.take(chosen, PINGS).to(self._cluster.device)
            done = _resume(*self._paused[0], stretch, chosen)
        with torch.no_grad():
            for earlier in self._paused[1:]:
                stretch = filled_in(stretch, _resume(*earlier, stretch, chosen))
        with torch.autocast(self._cluster.device.type, enabled=False):
            terms = loss_terms(self.network, stretch, done)
        return {"loss": torch.stack(list(terms.values())).sum()} | terms


def _resume(network: FollowNet, paused: Carried, stretch: Stretch, chosen: list[int]) -> Run:
    done, carried = unroll(network, stretch, Carried(*(part[chosen] for part in paused)))
    paused.state[chosen], paused.whose[chosen] = carried
    return done
