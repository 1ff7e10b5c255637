"""Makes the prompt from `hotwords` and `initial_prompt`."""

from typing import Any

import harken
from harken._core import tools

_PROMPT_TOKENS = 223  # what Whisper has room for


def prompt_options(model: harken.Model, hotwords: Any, initial_prompt: Any) -> dict[str, Any]:
    """Programs count on hotwords being prompt text, and some set a style with them.

    Harken's own hotwords serve where they do not fit. Both at once would make the model recite
    the list.
    """
    prompt = _as_text(model, initial_prompt)
    if isinstance(hotwords, str) and (terms := hotwords.strip()) and model.info.family == "whisper":
        # A list that is left open gets continued over noise.
        both = f"{terms}{'.' if terms[-1].isalnum() else ''} {(prompt or '').strip()}".strip()
        if (
            len(tools.encode(model.core, f" {both}".encode(errors="replace").decode()))
            <= _PROMPT_TOKENS
        ):
            return {
                "initial_prompt": both,
                "condition_on_previous_text": False,  # which would push them out of the prompt
                "vad_filter": True,  # or the model recites them over noise
            }
    return {"initial_prompt": prompt, "hotwords": hotwords}


def _as_text(model: harken.Model, prompt: Any) -> str | None:
    if isinstance(prompt, str | None):
        return prompt
    try:
        return tools.decode(model.core, list(prompt))
    except TypeError:
        raise harken.OptionError(
            f"initial_prompt must be text or token ids, not {prompt!r}"
        ) from None
