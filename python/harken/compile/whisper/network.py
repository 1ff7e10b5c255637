"""Whisper's network, described once. Each back end supplies a Builder that makes its graph."""

from collections.abc import Callable
from typing import Protocol, cast

import numpy as np

from harken.compile.layer import Activation, Layer, LayerBuilder, LayerReader, LinearVisitor, Value
from harken.compile.whisper.checkpoint import WINDOW_FRAMES, WhisperCheckpoint

OUTPUT_LAYER = "proj_out"


class Builder(LayerBuilder[Value], Protocol[Value]):
    def stem(self, first: Layer, second: Layer, positions: Layer) -> Value:
        """The mel input through both convolutions, plus the positions."""

    def embed(self, tokens: Layer, positions: Layer) -> Value:
        """The embeddings of the step's tokens, plus their positions."""

    def encoder_attention(self, projected: Value, layer: int) -> Value:
        """Over the window's own queries, keys and values, and then its padding's."""

    def encoder_output(self, x: Value, norm: Layer) -> Value:
        """The encoder's last LayerNorm, whose result a drafter or another model may be given."""

    def store_cross_keys(self, projected: Value, layer: int) -> None:
        """Keeps a decoder layer's keys and values of the window."""

    def decoder_attention(self, projected: Value, layer: int) -> Value:
        """Adds the rows' keys and values to their slots, and attends to each row's history."""

    def cross_attention(self, queries: Value, layer: int) -> Value: ...

    def wanted_rows(self, x: Value) -> Value: ...

    def decoder_outputs(self, logits: Value, hidden: Value) -> None: ...


def describe_encoder(checkpoint: WhisperCheckpoint, build: Builder[Value]) -> None:
    """The encoder, and the decoder's cross-attention keys, which depend on the audio alone."""
    shape, read = checkpoint.shape, LayerReader(checkpoint, checkpoint.shape.width)
    x = build.stem(
        read.layer("encoder.conv1", shape.width, shape.mel_bands, 3),
        read.layer("encoder.conv2", shape.width, shape.width, 3),
        read.table("encoder.embed_positions", WINDOW_FRAMES),
    )
    for index in range(shape.encoder_layers):
        block = f"encoder.layers.{index}"
        attended = build.encoder_attention(_project(x, block, read, build), index)
        x = build.linear(attended, read.square(f"{block}.self_attn.out_proj"), residual=x)
        x = _feed_forward(x, block, shape.encoder_inner, read, build)
    x = build.encoder_output(x, read.norm("encoder.layer_norm"))
    for index in range(shape.decoder_layers):
        keys = _joined(read, f"decoder.layers.{index}.encoder_attn", "kv")
        build.store_cross_keys(build.linear(x, keys), index)


def describe_decoder(checkpoint: WhisperCheckpoint, build: Builder[Value]) -> None:
    shape, read = checkpoint.shape, LayerReader(checkpoint, checkpoint.shape.width)
    embeddings = read.table("decoder.embed_tokens", shape.vocabulary_size)
    x = build.embed(embeddings, read.table("decoder.embed_positions", shape.text_positions))
    for index in range(shape.decoder_layers):
        block = f"decoder.layers.{index}"
        attended = build.decoder_attention(_project(x, block, read, build), index)
        x = build.linear(attended, read.square(f"{block}.self_attn.out_proj"), residual=x)
        queries = build.linear(
            x,
            read.square(f"{block}.encoder_attn.q_proj"),
            norm=read.norm(f"{block}.encoder_attn_layer_norm"),
        )
        attended = build.cross_attention(queries, index)
        x = build.linear(attended, read.square(f"{block}.encoder_attn.out_proj"), residual=x)
        x = _feed_forward(x, block, shape.decoder_inner, read, build)
    hidden = build.normalise(build.wanted_rows(x), read.norm("decoder.layer_norm"))
    tied = ties_embeddings(checkpoint)
    output = embeddings if tied else read.table(OUTPUT_LAYER, shape.vocabulary_size)
    build.decoder_outputs(build.linear(hidden, Layer(OUTPUT_LAYER, output.weight)), hidden)


def ties_embeddings(checkpoint: WhisperCheckpoint) -> bool:
    """Whether the output layer is the table of token embeddings."""
    return f"{OUTPUT_LAYER}.weight" not in checkpoint


def linear_layers(checkpoint: WhisperCheckpoint, visit: Callable[[Layer], object]) -> None:
    """Visit each linear layer in turn, so that only one is in memory."""
    for describe in (describe_encoder, describe_decoder):
        describe(checkpoint, cast(Builder[None], LinearVisitor(visit)))


def _joined(read: LayerReader, attention: str, parts: str) -> Layer:
    """Some of the query, key and value projections as one layer. Keys have no bias."""
    layers = [read.square(f"{attention}.{part}_proj", biased=part != "k") for part in parts]
    biases = [np.zeros(read.width, np.float32) if x.bias is None else x.bias for x in layers]
    weight = np.concatenate([layer.weight for layer in layers])
    return Layer(f"{attention}.{parts}_proj", weight, np.concatenate(biases))


def _project(x: Value, block: str, read: LayerReader, build: Builder[Value]) -> Value:
    norm = read.norm(f"{block}.self_attn_layer_norm")
    return build.linear(x, _joined(read, f"{block}.self_attn", "qkv"), norm=norm)


def _feed_forward(
    x: Value, block: str, inner: int, read: LayerReader, build: Builder[Value]
) -> Value:
    norm = read.norm(f"{block}.final_layer_norm")
    first = read.layer(f"{block}.fc1", inner, read.width)
    wide = build.linear(x, first, norm=norm, activation=Activation.GELU)
    return build.linear(wide, read.layer(f"{block}.fc2", read.width, inner), residual=x)
