"""Teaches a few of a decoder's layers to do the work of all of them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from harken.train.lessons import Lesson
from harken.train.loop import fit
from harken.train.student import Agreement, Reading, Student, batch_at

_DIVERGENCE_WEIGHT = 0.8
_RATE = 3e-4


def spaced_layers(available: int, count: int) -> list[int]:
    """As far apart as can be. A single one is the last."""
    return sorted(round(place) for place in np.linspace(available - 1, 0, count))


class DecoderCourse:
    passes, batch_size = 6, 4

    def __init__(self, student: Student, layers: int) -> None:
        self._student, self._decoder = student, student.model.model.decoder
        kept = spaced_layers(len(self._decoder.layers), layers)
        self._decoder.layers = nn.ModuleList(self._decoder.layers[index] for index in kept)
        student.config["decoder_layers"] = layers
        for settings in (student.config, student.generation):
            heads = settings.pop("alignment_heads", None) or []
            if heads := [[kept.index(layer), head] for layer, head in heads if layer in kept]:
                settings["alignment_heads"] = heads

    def train(self, lessons: Sequence[Lesson], steps: int, size: int, checkpoint: Path) -> None:
        trained = nn.ModuleList([self._decoder.layers, self._decoder.layer_norm]).requires_grad_()

        def loss_at(step: int) -> Tensor:
            reading = self._read(batch_at(lessons, step, size))
            divergence, cross_entropy = self._student.losses(reading)
            return _DIVERGENCE_WEIGHT * divergence + cross_entropy

        optimiser = torch.optim.Adam(trained.parameters(), _RATE, (0.9, 0.99), fused=True)
        fit(trained, [optimiser], loss_at, steps, checkpoint)

    @torch.no_grad()
    def agreement(self, lessons: Sequence[Lesson]) -> Agreement:
        return self._student.agreement([self._read([lesson]) for lesson in lessons])

    def _read(self, lessons: Sequence[Lesson]) -> Reading:
        states = [self._student.tensor(lesson, "states") for lesson in lessons]
        return self._student.read(lessons, torch.stack(states))
