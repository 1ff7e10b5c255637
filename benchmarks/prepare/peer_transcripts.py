"""Cache the peers' untimed transcripts, for accuracy.word_times and accuracy.nonspeech.

The peers decode greedily, with their default guards. Clips that are already cached are skipped.
"""

import argparse

from benchmarks.common.arguments import add_limit, add_peers, add_shard, benchmark_parser
from benchmarks.common.speech import load_set
from benchmarks.common.transcripts import TranscriptFile
from benchmarks.engines.adapters import FASTER_WHISPER, PEERS, Setup
from benchmarks.engines.worker import Worker

ENGINES_BY_SET = {"words": [FASTER_WHISPER], "nonspeech": PEERS}


def cache_transcripts(args: argparse.Namespace, engine: str, model: str, set_name: str) -> None:
    file = TranscriptFile(args.cache, engine, model, set_name)
    cached = file.read()
    mine = load_set(args.speech, set_name)[: args.limit][args.shard]
    if not (clips := [clip for clip in mine if clip.name not in cached]):
        return
    options = {"word_timestamps": True} if set_name == "words" else {}
    setup = Setup(
        engine, model, args.threads, peer_models=args.peer_models, whisper_cpp=args.whisper_cpp
    )
    with Worker(setup, args.peer_python) as worker:
        for clip in clips:
            transcript, seconds = worker.transcribe(clip.samples(), clip.language, **options)
            file.append(clip.name, transcript)
            print(f"{engine} {model} {clip.name}: {seconds:.1f} s", flush=True)


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("sets", nargs="+", choices=list(ENGINES_BY_SET))
    parser.add_argument("--engines", nargs="+", choices=PEERS, default=PEERS)
    add_peers(parser)
    add_limit(parser)
    add_shard(parser)
    args = parser.parse_args()

    for set_name in args.sets:
        for model in args.models:
            for engine in ENGINES_BY_SET[set_name]:
                if engine in args.engines:
                    cache_transcripts(args, engine, model, set_name)


if __name__ == "__main__":
    main()
