import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays

from usseg.learn import count_pixels, summarise
from usseg.learn.metrics import METRICS, image_scores

EMPTY = "........"


def scores(*pairs):
    masks = np.array([[[list(row)] for row in pair] for pair in pairs]) == "#"
    return summarise(count_pixels(masks[:, 0], masks[:, 1]))


def test_worked_scores():
    summary = scores(("###.....", ".#####.."), ("#.......", "#......."))
    first = {"iou": 2 / 6, "accuracy": 4 / 8, "precision": 2 / 3, "recall": 2 / 5, "f1": 4 / 8}
    assert {name: summary[name] for name in METRICS} == pytest.approx(
        {n: (v + 1) / 2 for n, v in first.items()}
    )
    assert summary["pooled_iou"] == pytest.approx(3 / 7)


def test_two_empty_masks_are_counted_apart():
    summary = scores((EMPTY, EMPTY), ("#.......", EMPTY), (EMPTY, "#......."), ("#.......", "#......."))
    assert summary["iou"] == summary["precision"] == summary["recall"] == pytest.approx(1 / 3)
    assert summary["with_both_empty"]["iou"] == 0.5
    assert [summary[key] for key in ("images", "both_empty", "false_person", "missed_person")] == [4, 1, 1, 1]
    assert [scores((EMPTY, EMPTY))[name] for name in (*METRICS, "pooled_iou")] == [1] * 6


@given(arrays(bool, (2, 3, 2, 2)))
def test_scores_are_bounded_and_swap_with_the_masks(masks):
    forward, backward = image_scores(count_pixels(*masks)), image_scores(count_pixels(*masks[::-1]))
    assert all(((values >= 0) & (values <= 1)).all() for values in forward.values())
    np.testing.assert_allclose(forward["precision"], backward["recall"])
    np.testing.assert_allclose(forward["f1"], 2 * forward["iou"] / (1 + forward["iou"]))
