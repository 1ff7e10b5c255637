"""The names that docs/python.md calls public."""

import dataclasses
import inspect
from functools import partial

import numpy as np

import harken
import harken.profiling
import harken.writers
from compatibility.samples import EXPORTS

_PROTOCOLS = ("__enter__", "__exit__", "__iter__", "__aiter__")
# Values of other types than an option's default, which it must also accept.
_OPTION_VALUES = {
    "language": ["de", "de-AT", "German"],
    "languages": [["de", "en"]],
    "task": ["translate"],
    "temperature": [0],
    "length_penalty": [0.5],
    "initial_prompt": ["text"],
    "hotwords": ["term", ["two", "terms"]],
    "max_new_tokens": [10],
    "compression_ratio_threshold": [None],
    "logprob_threshold": [None],
    "no_speech_threshold": [None],
    "compression_ratio_hallucination_threshold": [None],
    "speakers": [True, 2, (2, 5), "channels"],
    "drafter": [None],
    "draft_text": ["text"],
    "start": [0.5],
    "end": [0.5],
}


def option_defaults():
    """No public call lists the options, so this is the one place that reads an internal."""
    from harken.options.table import all_options

    defaults = {name: option.default for name, option in all_options().items()}
    return defaults | {"max_backlog": round(defaults["max_backlog"])}  # released as an int


def describe(model):
    for name, value in _public_names():
        subject = f"python {name}"
        if inspect.isclass(value):
            yield from _class(subject, value)
        else:
            yield from describe_callable(subject, inspect.signature(value).parameters.values())
    yield from _options(model)
    empty = harken.Transcript(text="", language=None, duration=0, segments=())
    for format in EXPORTS:
        if _accepts(partial(harken.writers.render, empty), format=format):
            yield f"python harken.writers.render: accepts format={format!r}"


def _public_names():
    for name in harken.__all__:
        yield f"harken.{name}", getattr(harken, name)
    for name in ("render", "write"):
        yield f"harken.writers.{name}", getattr(harken.writers, name)
    for name in harken.profiling.__all__:
        if inspect.isclass(value := getattr(harken.profiling, name)):
            yield f"harken.profiling.{name}", value


def _class(subject, kind):
    yield subject
    for base in kind.__mro__[1:-1]:
        if base.__module__ == "builtins" or base.__name__ in harken.__all__:
            yield f"{subject}: derives from {base.__name__}"
    fields = []
    if dataclasses.is_dataclass(kind):
        fields = [field.name for field in dataclasses.fields(kind)]
        yield f"{subject}: is a dataclass"
    elif issubclass(kind, tuple):
        fields = kind._fields
        yield f"{subject}: unpacks into {len(fields)} values"
    if fields:  # a program may make results of its own, but not a Model or a Stream
        yield from describe_callable(subject, inspect.signature(kind).parameters.values())
    yield from (f"{subject}: attribute {name}" for name in fields)
    for name, member in inspect.getmembers(kind):
        if name in _PROTOCOLS:
            yield f"{subject}: has {name}"
        elif name.startswith("_"):
            continue
        elif isinstance(member, property):
            yield f"{subject}: attribute {name}"
        elif inspect.isfunction(member):
            _, *parameters = inspect.signature(member).parameters.values()
            yield from describe_callable(f"{subject}.{name}", parameters)


def describe_callable(subject, parameters):
    yield subject
    for position, parameter in enumerate(parameters, 1):
        name, kind = parameter.name, parameter.kind
        if kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        is_required = parameter.default is parameter.empty
        if is_required:
            yield f"{subject}: requires {name}"
        if kind != parameter.KEYWORD_ONLY:
            yield f"{subject}: argument {position} is {name}"
        if kind != parameter.POSITIONAL_ONLY:
            yield f"{subject}: keyword {name}" + ("" if is_required else _value(parameter.default))


def _value(default):
    return f" = {tuple(default) if isinstance(default, list) else default!r}"


def _options(model):
    """Each call is tried with each option, since its signature shows only `**options`."""
    calls = {
        "transcribe": lambda **options: model.transcribe(np.zeros(160, np.float32), **options),
        "iter_segments": lambda **options: model.iter_segments(np.zeros(160), **options),
        "transcribe_many": lambda **options: list(model.transcribe_many([], **options)),
        "stream": lambda **options: model.stream(**options).close(),
    }
    for method, call in calls.items():
        subject = f"python harken.Model.{method}"
        for name, default in option_defaults().items():
            if _accepts(call, **{name: default}):
                # A stream has its own default for this option, and no call reveals it.
                is_known = (method, name) != ("stream", "condition_on_previous_text")
                yield f"{subject}: keyword {name}" + (_value(default) if is_known else "")
    for method in ("transcribe_many", "stream"):
        for name, values in _OPTION_VALUES.items():
            for value in values:
                if _accepts(calls[method], **{name: value}):
                    yield f"python harken.Model.{method}: accepts {name}={value!r}"


def _accepts(call, **keywords):
    try:
        call(**keywords)
    except (harken.OptionError, TypeError):
        return False
    return True
