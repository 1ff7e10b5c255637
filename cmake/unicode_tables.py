"""Build step: write the core's tables of characters, from Python's Unicode database."""

import sys
import unicodedata
from itertools import groupby
from pathlib import Path

# The core's CharacterClass, by Unicode category or its first letter.
CLASSES = {"L": "letter", "N": "number", "Z": "space", "M": "mark"}
CLASSES |= {"Ps": "opening", "Pi": "opening"}


def properties(code: int) -> str:
    character = chr(code)
    category = "Zs" if character in "\t\n\v\f\r\x85" else unicodedata.category(character)
    is_wide = category != "Cn" and unicodedata.east_asian_width(character) in "WF"
    columns = 0 if category in ("Mn", "Me", "Cf") else 1 + is_wide
    kind = CLASSES.get(category, CLASSES.get(category[0], "other"))
    return f"CharacterClass::{kind}, {columns}"


def cases(code: int) -> tuple[int, int, int]:
    """With its small letter and its capital, where those are single characters."""
    capital = chr(code).title()
    return code, ord(chr(code).lower()[0]), ord(capital) if len(capital) == 1 else code


codes = range(sys.maxunicode + 1)
runs = [f"{{{next(run)}, {shared}}}," for shared, run in groupby(codes, properties)]
letters = ["{{{}, {}, {}}},".format(*forms) for forms in map(cases, codes) if len(set(forms)) > 1]
tables = ["constexpr Run kRuns[]{", *runs, "};", "constexpr Cases kCases[]{", *letters, "};\n"]
Path(sys.argv[1]).write_text("\n".join(tables))
