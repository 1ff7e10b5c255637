"""Confidence intervals for error rates, and for differences between them."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

DRAWS = 5000
LEVEL = 0.95
MIN_GROUPS = 5  # fewer have too few distinct resamples for an interval to mean anything


def resampled_rates(
    errors: ArrayLike, lengths: ArrayLike, groups: Sequence[Hashable]
) -> NDArray[np.float64]:
    """From (clips, systems) error counts, the (draws, systems) rates of resampled sets.

    The clips of a group are drawn together. All systems get the same draws, so the difference of
    two columns is a paired bootstrap. Too few groups give no draws.
    """
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    count = len(numbers)
    clips = np.column_stack([lengths, errors])
    table = np.zeros((count, clips.shape[1]))
    np.add.at(table, [numbers[group] for group in groups], clips)

    random = np.random.default_rng(0)
    sums = np.zeros((DRAWS if count >= MIN_GROUPS else 0, table.shape[1]))
    for draw in sums:
        draw[:] = np.bincount(random.integers(count, size=count), minlength=count) @ table
    sums = sums[sums[:, 0] > 0]  # a draw of only silent clips has no rate
    return sums[:, 1:] / sums[:, :1]


def interval(draws: NDArray[np.float64]) -> list[float] | None:
    """The percentile interval."""
    if not len(draws):
        return None
    return [float(end) for end in np.quantile(draws, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])]
