"""A layer's weights, which a network's description reads and hands to a builder."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Protocol, TypeVar

from harken.checkpoints.checkpoint import Checkpoint, Floats

Value = TypeVar("Value")


@dataclass(frozen=True)
class Layer:
    """A linear layer's (outputs, inputs) weights, a convolution's, or a LayerNorm's gain."""

    name: str
    weight: Floats
    bias: Floats | None = None


class Activation(IntEnum):
    """The values are those that graphs store."""

    NONE = 0
    GELU = 1
    SILU = 2
    RELU = 3


class LayerReader:
    def __init__(self, checkpoint: Checkpoint, width: int) -> None:
        self.tensor = checkpoint.tensor
        self.width = width

    def layer(self, name: str, outputs: int, *inputs: int, biased: bool = True) -> Layer:
        weight = self.tensor(f"{name}.weight", outputs, *inputs)
        return Layer(name, weight, self.tensor(f"{name}.bias", outputs) if biased else None)

    def square(self, name: str, *, biased: bool = True) -> Layer:
        return self.layer(name, self.width, self.width, biased=biased)

    def table(self, name: str, rows: int) -> Layer:
        return self.layer(name, rows, self.width, biased=False)

    def norm(self, name: str) -> Layer:
        return self.layer(name, self.width)


class LayerBuilder(Protocol[Value]):
    """What every family's network needs of a back end. Values have a row for each position."""

    def linear(
        self,
        x: Value,
        layer: Layer,
        *,
        norm: Layer | None = None,
        activation: Activation = Activation.NONE,
        residual: Value | None = None,
    ) -> Value:
        """activation(layer(norm(x))) + residual, each part if given."""

    def normalise(self, x: Value, norm: Layer) -> Value: ...


class LinearVisitor:
    """Stands in for any builder, and only passes on the linear layers."""

    def __init__(self, visit: Callable[[Layer], object]) -> None:
        self._visit = visit

    def linear(self, x: None, layer: Layer, **_: Any) -> None:
        self._visit(layer)

    def __getattr__(self, name: str) -> Callable[..., None]:
        return lambda *_: None
