"""Each public name of harken.hpp, as an expression that must compile and give its type."""

from builds import run
from compatibility.readers.c_api import INCLUDE

_PREAMBLE = """
#include <harken/harken.hpp>
using namespace harken;
extern Cancel cancel;
extern Options options;
extern Stream stream;
extern const Model model;
extern const Error error;
extern const HarkenProfile profile;
extern const HarkenSegment* const* segments;
extern const float* samples;
extern const size_t count;
extern const std::string text;
void on_progress(double);
void on_segment(const HarkenSegment&);
size_t reader(float*, size_t);
"""
_EXPRESSIONS = {
    "Cancel()": "Cancel",
    "cancel.get()": "HarkenCancel*",
    "cancel.request()": "void",
    'Error(HARKEN_OK, "")': "std::runtime_error",
    "error.kind()": "HarkenErrorKind",
    "load_runtime(text)": "void",
    "Model(text)": "Model",
    "Model(text, options)": "v1::Model",
    "Model::Reader(reader)": "std::function<size_t(float*, size_t)>",
    "model.get()": "HarkenModel*",
    "model.start_profile()": "void",
    "model.stop_profile()": "Profile",
    "model.transcribe(reader, 1, 1)": "Transcript",
    "model.transcribe(reader, 1, 1, options)": "Transcript",
    "model.transcribe(samples, count, 1, 1)": "Transcript",
    "model.transcribe(samples, count, 1, 1, options)": "Transcript",
    "Options()": "Options",
    "options.get()": "HarkenOptions*",
    "options.on_progress(on_progress)": "Options&",
    "options.on_segment(on_segment)": "Options&",
    **{f'options.set("", {x})': "Options&" for x in ("true", 1, 0.5, '""', "text", "nullptr")},
    "options.set_cancel(cancel)": "Options&",
    'options.set_json("", text)': "Options&",
    "Profile().get()": "HarkenProfile*",
    "Stream(model, 1, 1)": "Stream",
    "Stream(model, 1, 1, options)": "Stream",
    "stream.backlog()": "double",
    "stream.feed(samples, count)": "void",
    "stream.finish()": "Update",
    "stream.get()": "HarkenStream*",
    "stream.interval()": "double",
    "stream.update()": "Update",
    'subtitles(segments, count, "")': "std::string",
    'subtitles(segments, count, "", options)': "std::string",
    "trace(profile)": "std::string",
    "Transcript().get()": "HarkenTranscript*",
    "Update().get()": "HarkenUpdate*",
}


def describe(folder):
    checks = "".join(
        f"{kind} check_{number}() {{ return {expression}; }}\n"
        for number, (expression, kind) in enumerate(_EXPRESSIONS.items())
    )
    source = folder / "wrapper.cpp"
    source.write_text(_PREAMBLE + checks)
    run("c++", "-std=c++17", "-fsyntax-only", f"-I{INCLUDE}", source)
    return [f"c++ {expression}: gives {kind}" for expression, kind in _EXPRESSIONS.items()]
