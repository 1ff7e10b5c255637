"""What to write in Harken for an argument of faster-whisper or openai-whisper."""

from collections.abc import Iterable

_CACHE = "set the environment variables HARKEN_CACHE and HF_HOME to move the models"
_REPEATS = "leave it out, since Harken finds and retries repetitive text"
_LOADING = {
    "model_size_or_path": "use model",
    "compute_type": 'use precision, which is "int8", "fp16" or "fp32"',
    "cpu_threads": "use threads",
    "device_index": 'put the number in device, as in "cuda:1"',
    "num_workers": "leave it out, since any number of threads may share a model",
    "download_root": _CACHE,
    "local_files_only": "set the environment variable HF_HUB_OFFLINE=1",
    "use_auth_token": "set the environment variable HF_TOKEN",
}
_TRANSCRIBING = {
    "log_prob_threshold": "did you mean logprob_threshold?",
    "vad_parameters": "use vad_threshold, and vad_min_silence and vad_padding in seconds",
    "clip_timestamps": "use start and end, in seconds",
    "log_progress": "use progress, a function that receives the seconds finished",
    "prefix": "the nearest is initial_prompt",
    "fp16": 'give precision="fp16" to harken.load',
    "repetition_penalty": _REPEATS,
    "no_repeat_ngram_size": _REPEATS,
    **dict.fromkeys(
        (
            "append_punctuations",
            "carry_initial_prompt",
            "chunk_length",
            "hallucination_silence_threshold",
            "language_detection_segments",
            "language_detection_threshold",
            "max_initial_timestamp",
            "prepend_punctuations",
            "prompt_reset_on_temperature",
            "suppress_blank",
        ),
        "leave it out, since Harken has no such setting",
    ),
}


def hint_for_option(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown option. It is empty if there is no advice."""
    return _hint(name, _TRANSCRIBING, known)


def hint_for_loading(name: str) -> str:
    return _hint(name, _LOADING, ("model", "precision", "device", "threads", "revision"))


def _hint(name: str, advice: dict[str, str], known: Iterable[str]) -> str:
    if name in advice:
        return f"; {advice[name]}"
    from difflib import get_close_matches

    return "".join(f"; did you mean {match}?" for match in get_close_matches(name, list(known), 1))
