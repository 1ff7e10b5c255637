"""Exports Parakeet to ONNX in int8, with the files, inputs and outputs that onnx-asr reads.

Pointwise convolutions become matrix products first. ONNX Runtime's quantised convolutions are far
slower than its quantised products, so the other convolutions stay in fp32.
"""

import json
import tempfile
from pathlib import Path

import torch
import transformers
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn


class _Pointwise(nn.Module):
    def __init__(self, convolution: nn.Conv1d) -> None:
        super().__init__()
        self.weight = nn.Parameter(convolution.weight[..., 0].T.contiguous())
        self.bias = convolution.bias

    def forward(self, x: Tensor) -> Tensor:
        x = x.transpose(1, 2) @ self.weight
        return (x if self.bias is None else x + self.bias).transpose(1, 2)


class _Encoder(nn.Module):
    """For one recording at a time, so it spends nothing on masks."""

    def __init__(self, model: transformers.ParakeetForTDT) -> None:
        super().__init__()
        self.model = model
        for layer in model.encoder.layers:
            layer.conv.pointwise_conv1 = _Pointwise(layer.conv.pointwise_conv1)
            layer.conv.pointwise_conv2 = _Pointwise(layer.conv.pointwise_conv2)

    def forward(self, features: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        frames = self.model.get_audio_features(features.transpose(1, 2)).pooler_output
        factor = self.model.config.encoder_config.subsampling_factor
        return frames.transpose(1, 2), (lengths + factor - 1) // factor


class _DecoderJoint(nn.Module):
    def __init__(self, model: transformers.ParakeetForTDT) -> None:
        super().__init__()
        self.decoder, self.joint = model.decoder, model.joint

    def forward(
        self, frame: Tensor, token: Tensor, length: Tensor, output: Tensor, cell: Tensor
    ) -> tuple[Tensor, ...]:
        x, state = self.decoder.lstm(self.decoder.embedding(token), (output, cell))
        logits = self.joint(self.decoder.decoder_projector(x), frame.transpose(1, 2))
        return logits, length + 0, *state  # an input that is not used would be left out


@torch.no_grad()
def export(checkpoint: str, output: Path) -> None:
    model = transformers.ParakeetForTDT.from_pretrained(checkpoint, attn_implementation="eager")
    config, one = model.eval().config, torch.ones(1, dtype=torch.int32)
    bands = config.encoder_config.num_mel_bins
    state = torch.zeros(config.num_decoder_layers, 1, config.decoder_hidden_size)
    output.mkdir(parents=True, exist_ok=True)
    _write_int8(
        _Encoder(model),
        {"audio_signal": torch.zeros(1, bands, 40), "length": torch.tensor([40])},
        ["outputs", "encoded_lengths"],
        output / "encoder-model.int8.onnx",
        {"audio_signal": {2: "mel_frames"}, "outputs": {2: "frames"}},
    )
    _write_int8(
        _DecoderJoint(model),
        {"encoder_outputs": state[0, ..., None], "targets": one[None], "target_length": one}
        | {"input_states_1": state, "input_states_2": state.clone()},
        ["outputs", "prednet_lengths", "output_states_1", "output_states_2"],
        output / "decoder_joint-model.int8.onnx",
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint)
    tokens = tokenizer.convert_ids_to_tokens(range(config.vocab_size))
    tokens[config.blank_token_id] = "<blk>"
    lines = (f"{token} {number}\n" for number, token in enumerate(tokens))
    (output / "vocab.txt").write_text("".join(lines), encoding="utf-8")
    (output / "config.json").write_text(json.dumps({"features_size": bands}))


def _write_int8(
    network: nn.Module,
    inputs: dict[str, Tensor],
    outputs: list[str],
    file: Path,
    free_axes: dict[str, dict[int, str]] | None = None,
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        exact = Path(folder, "fp32.onnx")
        torch.onnx.export(
            network.eval(),
            tuple(inputs.values()),
            str(exact),
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=free_axes,
            dynamo=False,
        )
        # Seven bits of weight keep AVX2's 16-bit sums from saturating.
        quantize_dynamic(
            exact,
            file,
            op_types_to_quantize=["MatMul", "LSTM"],
            weight_type=QuantType.QInt8,
            per_channel=True,
            reduce_range=True,
        )
