"""The lines of surface.txt, and which differences between two sets of them break a program.

A line is `SUBJECT` or `SUBJECT: FACT`, and a fact may end in ` = VALUE`.
"""

_REQUIRES = ": requires "


def incompatibilities(released, today):
    """What has gone or changed, and what a released subject now requires."""
    # A parameter may gain a default, and a field that was null a value.
    offered = today | {line.partition(" = ")[0] for line in today}
    gone = [line for line in released - offered if _REQUIRES not in line]
    demands = [line for line in today - released if _REQUIRES in line]
    added = [line for line in demands if line.partition(_REQUIRES)[0] in released]
    return [f"gone or changed: {x}" for x in sorted(gone)] + [f"new: {x}" for x in sorted(added)]


def read(file):
    return set(file.read_text(encoding="utf-8").splitlines())


def add(file, lines):
    # Sorted by subject first, so that a class's facts stay ahead of its methods'.
    merged = sorted(read(file) | lines, key=lambda line: line.partition(": "))
    file.write_text("".join(f"{line}\n" for line in merged), encoding="utf-8", newline="\n")


def json_fields(value, path=""):
    """`a.b[].c = string` for each value in a JSON document. A null has only its path."""
    if isinstance(value, dict) and value:
        inner = (json_fields(item, f"{path}.{key}".lstrip(".")) for key, item in value.items())
        return set().union(*inner)
    if isinstance(value, list):
        return {f"{path} = list"}.union(*(json_fields(item, f"{path}[]") for item in value))
    kinds = {dict: "object", str: "string", bool: "boolean", int: "number", float: "number"}
    return {path if value is None else f"{path} = {kinds[type(value)]}"}
