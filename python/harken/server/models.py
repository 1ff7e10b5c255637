"""The models that the operator allowed. A client's name only ever selects among them."""

from collections.abc import Iterable
from http import HTTPStatus
from pathlib import Path
from typing import Any

import harken
from harken.loading.cache import find_bundle
from harken.server.limits import Refusal


class Models:
    def __init__(self, sources: Iterable[str], **loading: Any) -> None:
        self.loaded: dict[str, harken.Model] = {}
        for source in dict.fromkeys(sources):
            # Clients see only a folder's name: its path is private, and differs between machines.
            name = Path(source).resolve().name if Path(source).is_dir() else source
            if name in self.loaded:
                raise harken.OptionError(f"two of the models would be called {name}")
            self.loaded[name] = harken.load(source, **loading)
        self.hypothesis_model: Path | None = None

    def use_for_hypotheses(self, source: str) -> None:
        """Have this model write the hypothesis of every live session."""
        self.hypothesis_model = find_bundle(source, None)
        for model in self.loaded.values():  # loads it now, and not during the first session
            model.check_options(stream=True, hypothesis_model=self.hypothesis_model)

    def resolve(self, name: str | None) -> str:
        """OpenAI's names, which many clients cannot change, stand for the first model."""
        if name in self.loaded:
            return name
        if not name or name == "whisper-1" or name.startswith("gpt-"):
            return next(iter(self.loaded))
        message = f"there is no model {name!r} here; choose among {', '.join(self.loaded)}"
        raise Refusal(HTTPStatus.NOT_FOUND, "model_not_found", message, "model")

    def __getitem__(self, name: str | None) -> harken.Model:
        return self.loaded[self.resolve(name)]
