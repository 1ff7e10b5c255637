"""A recording's speakers, as its column `speakers` holds them.

That is JSON, from each label to a name. Once corrections have left a speaker no words, the value is
`{"silent": NAME}`: undoing may bring them back.
"""

import json
from collections.abc import Collection, Mapping


def all_names(stored: str) -> dict[str, str]:
    return {
        label: name if isinstance(name, str) else name["silent"]
        for label, name in json.loads(stored).items()
    }


def heard_names(stored: str) -> dict[str, str]:
    return {label: name for label, name in json.loads(stored).items() if isinstance(name, str)}


def to_stored(names: Mapping[str, str], heard: Collection[str]) -> str:
    return json.dumps(
        {label: name if label in heard else {"silent": name} for label, name in names.items()}
    )
