"""One layer's weights, as a network's description hands them to a builder."""

from dataclasses import dataclass
from enum import IntEnum

from harken.checkpoints.checkpoint import Floats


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
