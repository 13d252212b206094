"""All of follow-net in one step a ping, for export."""

import torch
from torch import Tensor

from usseg.frontend.cues import SHAPE, stride
from usseg.models.follow_net.network import FollowNet
from usseg.models.follow_net.senses import Surroundings
from usseg.models.follow_net.tracker import corrected
from usseg.models.tracing import Stage
from usseg.rig import Rig
from usseg.runtime.model import BACKGROUND
from usseg.runtime.pacing import FIRST_STEPS, WORTH_A_LOOK, lookbacks, pace
from usseg.runtime.tracks import TRACKS
from usseg.runtime.verdicts import DISMISSED

ROWS = TRACKS + 1


def whole_step(network: FollowNet, rig: Rig) -> Stage:
    """From a ping's `inputs` and a `state`, zeros at first. Every likely person is drawn.

    It gives (1, rows, columns) `probabilities`, and a `Followed`'s `report`, `next_state` and `kept`.
    """
    down, across, camera = (torch.tensor(part).float() for part in (*rig.pixel_slopes(), rig.camera))
    interval, blank = rig.ping_interval * stride(rig), network.blank_state(1)
    looks, period = lookbacks(interval), pace(interval)
    sizes = [blank.numel(), int(looks[-1]) * SHAPE[0] * SHAPE[1], 1, 1]

    def told(windows: Tensor, report: Tensor) -> tuple[Tensor, Tensor]:
        logits = network.drawn(windows, report[:, 1:4] - camera, down, across)
        return torch.where(report[:, :1, None] > 0, logits, BACKGROUND).amax(
            0, keepdim=True
        ).sigmoid(), report[None]

    def tracked(inputs: Tensor, state: Tensor) -> tuple[Tensor, ...]:
        around = network.senses.survey(inputs[:, -1])
        state, kept, (report,), (summary,) = network.follow(inputs, state + blank, around)
        windows = network.windows(summary, around.rig[0].expand(ROWS, -1), report[:, 1:4] - camera)
        return *told(windows, report), state - blank, kept

    def examined(inputs: Tensor, state: Tensor) -> tuple[Tensor, ...]:
        """It looks at every ping, but the tracks move on only at those that are steps."""
        assert network.examiner
        earlier, past, pings, waited = state.split(sizes, 1)
        around = network.senses.survey(inputs[:, -1])
        later = around._replace(interval=around.interval * (waited + 1))
        step = network.follow(inputs, earlier.reshape(blank.shape) + blank, later)
        past = torch.cat([inputs, past.reshape(-1, *SHAPE)])
        seen = (
            past[None, looks.tolist()],
            torch.tensor(interval * looks).float()[None, :, None],
            step.report,
            *around,
        )
        history, ages, tracks, *parts = (part.expand(ROWS, *part.shape[1:]) for part in seen)
        own = step.report.transpose(0, 1)
        report, _, summary, points, places = network.examine(
            history, ages, step.summary[0], own, tracks, Surroundings(*parts)
        )
        windows = network.examiner.outline(summary, points, places, report[:, 1:4], camera[None])
        report = torch.cat(
            [torch.where(own[:, :, 0] > WORTH_A_LOOK, report[:, :1], DISMISSED), report[:, 1:]], 1
        )

        is_step = (pings < FIRST_STEPS) | (pings % period == 0)
        # The count wraps, so that float32 holds it for ever.
        count = torch.where(pings + 1 >= (FIRST_STEPS + 1) * period, FIRST_STEPS * period, pings + 1)
        moved = corrected(step.next_state, report[step.kept[0]][None]) - blank
        moved = torch.where(is_step, moved.flatten(1), earlier)
        state = torch.cat([moved, past[:-1].reshape(1, -1), count, torch.where(is_step, 0, waited + 1)], 1)
        return *told(windows, report), state, torch.where(is_step, step.kept, torch.arange(TRACKS))

    examples = {
        "inputs": torch.ones(1, *SHAPE),
        "state": torch.zeros((1, sum(sizes)) if network.examiner else blank.shape),
    }
    outputs = ["probabilities", "report", "next_state", "kept"]
    return Stage(examined if network.examiner else tracked, examples, outputs)
