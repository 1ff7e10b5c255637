"""Trains a few of a decoder's layers to reproduce the output of all of them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from harken.train.distillation.labels import Example
from harken.train.distillation.student import Agreement, Reading, Student, batch_at
from harken.train.loop import fit

_DIVERGENCE_WEIGHT = 0.8
_RATE = 3e-4


def spaced_layers(available: int, count: int) -> list[int]:
    """The indices of `count` evenly spaced layers. A single one is the last."""
    return sorted(round(place) for place in np.linspace(available - 1, 0, count))


class DecoderObjective:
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

    def train(self, examples: Sequence[Example], steps: int, size: int, checkpoint: Path) -> None:
        trained = nn.ModuleList([self._decoder.layers, self._decoder.layer_norm]).requires_grad_()

        def loss_at(step: int) -> Tensor:
            reading = self._read(batch_at(examples, step, size))
            divergence, cross_entropy = self._student.losses(reading)
            return _DIVERGENCE_WEIGHT * divergence + cross_entropy

        optimiser = torch.optim.Adam(trained.parameters(), _RATE, (0.9, 0.99), fused=True)
        fit(trained, [optimiser], loss_at, steps, checkpoint)

    @torch.no_grad()
    def agreement(self, examples: Sequence[Example]) -> Agreement:
        return self._student.agreement([self._read([example]) for example in examples])

    def _read(self, examples: Sequence[Example]) -> Reading:
        states = [self._student.tensor(example, "states") for example in examples]
        return self._student.read(examples, torch.stack(states))
