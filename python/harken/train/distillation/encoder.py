"""Trains an encoder under a block mask to reproduce its output without the mask."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor, nn

from harken import _core
from harken.train.distillation.block_encoder import (
    FRAME_SAMPLES,
    Blocks,
    encode_silence,
    encode_window,
)
from harken.train.distillation.labels import Example
from harken.train.distillation.student import Agreement, Student, batch_at
from harken.train.loop import fit
from harken.train.workspace import team

_MATRIX_RATE = 2e-5
_VECTOR_RATE = 1e-4
_STATE_WEIGHT = 2
_PADDING_WEIGHT = 0.05  # the decoder hardly attends to the padding
_HIDDEN_WEIGHT = 2
# Updates between recomputing the silent tail, which costs more than a window and changes slowly.
_TAIL_UPDATES = 16


class EncoderObjective:
    passes, batch_size = 2, 1

    def __init__(self, student: Student, blocks: Blocks) -> None:
        self._student, self._blocks = student, blocks
        self._encoder = student.model.model.encoder
        student.config["encoder_blocks"] = asdict(blocks)

    def train(self, examples: Sequence[Example], steps: int, size: int, checkpoint: Path) -> None:
        encoder = self._encoder
        trained = nn.ModuleList([encoder.layers, encoder.layer_norm]).requires_grad_()
        groups = [
            {"params": [p for p in trained.parameters() if p.ndim == 2], "lr": _MATRIX_RATE},
            {"params": [p for p in trained.parameters() if p.ndim == 1], "lr": _VECTOR_RATE},
        ]
        # Registered as a buffer, so that the silent tail is saved in training checkpoints.
        trained.register_buffer("tail", torch.zeros_like(encoder.embed_positions.weight))

        def loss_at(step: int) -> Tensor:
            tail = trained.get_buffer("tail")
            if step // team().num_processes % _TAIL_UPDATES == 0:
                tail = encode_silence(encoder, self._blocks)
                trained.tail = tail.detach()
            return self._loss(batch_at(examples, step, size), tail)

        optimiser = torch.optim.Adam(groups, betas=(0.9, 0.99), fused=True)
        fit(trained, [optimiser], loss_at, steps, checkpoint)

    @torch.no_grad()
    def agreement(self, examples: Sequence[Example]) -> Agreement:
        tail = encode_silence(self._encoder, self._blocks)
        readings = [self._student.read([x], self._window(x, tail)[None]) for x in examples]
        return self._student.agreement(readings)

    def _loss(self, examples: Sequence[Example], tail: Tensor) -> Tensor:
        """Match the encoder's states, a dense signal, and the frozen decoder's output on them."""
        states = torch.stack([self._window(example, tail) for example in examples])
        wanted = torch.stack([self._student.tensor(example, "states") for example in examples])
        weights = torch.full_like(states[..., 0], _PADDING_WEIGHT)
        for row, example in zip(weights, examples, strict=True):
            row[: len(example.load("samples")) // FRAME_SAMPLES + 1] = 1
        errors = ((states - wanted).square() / wanted.var(1, keepdim=True)).mean(-1)

        reading = self._student.read(examples, states)
        divergence, _ = self._student.losses(reading)
        hidden_error = (reading.student - reading.teacher).square().mean() / reading.teacher.var()
        state_error = (errors * weights).sum() / weights.sum()
        return divergence + _HIDDEN_WEIGHT * hidden_error + _STATE_WEIGHT * state_error

    def _window(self, example: Example, tail: Tensor) -> Tensor:
        samples = example.load("samples").astype("float32")
        mel = _core.tools.log_mel(samples, self._encoder.conv1.in_channels)
        on_device = torch.from_numpy(mel).to(team().device)
        return encode_window(self._encoder, self._blocks, on_device, len(samples), tail)
