"""Cache transformers' fp32 greedy transcripts, the reference for benchmarks.accuracy.reference.

Clips that are already cached are skipped, so a stopped run resumes.
"""

import time

import torch
import transformers
from transformers import WhisperForConditionalGeneration, WhisperProcessor

from benchmarks.common.arguments import add_limit, add_shard, benchmark_parser
from benchmarks.common.speech import SINGLE_WORDS, Clip, load_set
from benchmarks.common.transcripts import REFERENCE, Segment, Transcript, TranscriptFile
from benchmarks.engines.adapters import SAMPLE_RATE
from harken.checkpoints import hub

BATCH_SIZE = 8


class Reference:
    def __init__(self, size: str) -> None:
        checkpoint = hub.NAMES[size]
        self.processor = WhisperProcessor.from_pretrained(checkpoint)
        self.model = WhisperForConditionalGeneration.from_pretrained(
            checkpoint, dtype=torch.float32
        )

    @torch.inference_mode()
    def transcribe(self, clips: list[Clip]) -> list[Transcript]:
        """Transcribe in each clip's own language."""
        inputs = self.processor(
            [clip.samples() for clip in clips],
            sampling_rate=SAMPLE_RATE,
            return_attention_mask=True,
            return_tensors="pt",
        )
        languages = [clip.language for clip in clips]
        output = self.model.generate(
            **inputs,
            language=languages,
            task="transcribe",
            return_timestamps=True,
            return_segments=True,
            # Twice what fast speech needs, so that only a loop gets there.
            max_new_tokens=min(224, 32 + round(12 * max(clip.seconds for clip in clips))),
        )
        return list(map(self.to_transcript, output["segments"], languages))

    def to_transcript(self, raw: list[dict[str, torch.Tensor]], language: str) -> Transcript:
        segments = [
            Segment(round(float(s["start"]), 2), round(float(s["end"]), 2), s["tokens"].tolist())
            for s in raw
        ]
        tokenizer = self.processor.tokenizer
        text_ids = [t for segment in segments for t in segment.tokens if t < tokenizer.eos_token_id]
        text = tokenizer.decode(text_ids, clean_up_tokenization_spaces=False)
        return Transcript(text, language, segments)


def batches(clips: list[Clip]) -> list[list[Clip]]:
    """Group clips of like length, so that few rows wait for the longest."""
    ordered = sorted(clips, key=lambda clip: clip.seconds)
    return [ordered[first : first + BATCH_SIZE] for first in range(0, len(ordered), BATCH_SIZE)]


def main() -> None:
    parser = benchmark_parser(__doc__, named_only=True)
    parser.add_argument("--sets", nargs="+", default=["short", SINGLE_WORDS, "languages"])
    add_limit(parser)
    add_shard(parser)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    transformers.logging.set_verbosity_error()

    for size in args.models:
        reference = Reference(size)
        for set_name in args.sets:
            file = TranscriptFile(args.cache, REFERENCE, size, set_name)
            # Shard before leaving out what is cached, so that the shards never overlap.
            mine = load_set(args.speech, set_name)[: args.limit][args.shard]
            cached = file.read()
            for clips in batches([clip for clip in mine if clip.name not in cached]):
                began = time.perf_counter()
                for clip, transcript in zip(clips, reference.transcribe(clips), strict=True):
                    file.append(clip.name, transcript)
                seconds = time.perf_counter() - began
                print(f"{size} {set_name}: {len(clips)} clips in {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main()
