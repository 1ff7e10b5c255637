// Loads libharken, and wraps the conventions of its C interface: errors, results and options.

import { join } from "node:path";
import { fileURLToPath } from "node:url";
import koffi from "koffi";

const FILES = { win32: "bin/harken.dll", darwin: "lib/libharken.1.dylib" };
const KINDS = [undefined, "audio", "model", "option", "cancelled"];
const STACK_BYTES = 2 << 20; // koffi's default for calls in the background is too small for inference
const AUDIO = "const float*, size_t, int, int";
const OUT = "_Out_ void**";
// These return an error or null.
const CALLS = {
  cancel_create: OUT,
  options_create: OUT,
  options_set_json: "void*, str, str",
  options_add_voice: "void*, str, str",
  options_set_cancel: "void*, void*",
  model_load: `str, void*, ${OUT}`,
  transcribe: `void*, ${AUDIO}, void*, ${OUT}`,
  align: `void*, ${AUDIO}, str, void*, ${OUT}`,
  detect_language: `void*, ${AUDIO}, void*, ${OUT}`,
  label_speakers: `void*, ${AUDIO}, void*, void*, ${OUT}`,
  measure_voice: `void*, ${AUDIO}, void*, ${OUT}`,
  transcript_to_json: `void*, ${OUT}`,
  transcript_from_json: `str, ${OUT}`,
  transcript_correct: `void*, size_t, str, str, ${OUT}`,
  subtitles: `void*, size_t, str, void*, ${OUT}`,
  cues: `void*, size_t, void*, ${OUT}`,
  stream_open: `void*, int, int, void*, ${OUT}`,
  stream_feed: "void*, const float*, size_t",
  stream_end: "void*",
  stream_next: `void*, double, ${OUT}`,
  stream_set_hotwords: "void*, const char**, size_t",
};
// These take one pointer, and return the given type.
const GETTERS = { error_kind: "int", error_message: "str", model_info: "void*", stream_finished: "bool" };

export class HarkenError extends Error {
  name = "HarkenError";

  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}

let library;
const functions = new Map();

export function loadLibrary(folder = process.env.HARKEN_DIR ?? fileURLToPath(new URL("../..", import.meta.url))) {
  if (library) return;
  const file = join(folder, FILES[process.platform] ?? "lib/libharken.so.1");
  try {
    if (koffi.config().async_stack_size < STACK_BYTES) koffi.config({ async_stack_size: STACK_BYTES });
    library = koffi.load(file);
  } catch (error) {
    throw new HarkenError("runtime", `cannot load ${file}, which \`harken package\` writes: ${error.message}`);
  }
}

export function native(name) {
  if (!functions.has(name)) {
    loadLibrary();
    const result = name in CALLS ? "void*" : (GETTERS[name] ?? "void");
    functions.set(name, library.func(`${result} harken_${name}(${CALLS[name] ?? "void*"})`));
  }
  return functions.get(name);
}

function check(error) {
  if (!error) return;
  const thrown = new HarkenError(KINDS[native("error_kind")(error)] ?? "runtime", native("error_message")(error));
  native("error_free")(error);
  throw thrown;
}

// C would take a zero for the text's end.
function checkText(values) {
  if (values.flat().some((value) => typeof value === "string" && value.includes("\0"))) {
    throw new HarkenError("option", "text must not hold a zero character");
  }
}

export function call(name, ...given) {
  checkText(given);
  check(native(name)(...given));
}

// For a function whose last parameter receives its result.
export function make(name, ...given) {
  const result = [null];
  call(name, ...given, result);
  return result[0];
}

// The same, on a thread of Node's pool.
export async function makeLater(name, ...given) {
  checkText(given);
  const result = [null];
  const start = () =>
    new Promise((resolve, reject) => {
      native(name).async(...given, result, (failure, value) => (failure ? reject(failure) : resolve(value)));
    });
  check(await (name.startsWith("stream_") ? start() : inTurn(start)));
  return result[0];
}

// Long calls take at most half of the pool, so that streams and the app's own files never wait for them.
let freeThreads = Math.max(1, (Number(process.env.UV_THREADPOOL_SIZE) || 4) >> 1);
const waiting = [];

async function inTurn(start) {
  if (freeThreads > 0) freeThreads--;
  else await new Promise((resolve) => waiting.push(resolve));
  try {
    return await start();
  } finally {
    if (waiting.length) waiting.shift()();
    else freeThreads++;
  }
}

// Gives a result to `use`, and frees it.
export function take(kind, pointer, use) {
  try {
    return use(pointer);
  } finally {
    native(`${kind}_free`)(pointer);
  }
}

export function makeOptions({ voices = {}, ...values }) {
  const options = make("options_create");
  try {
    for (const [name, value] of Object.entries(values)) {
      // JSON would turn these into null, which switches a threshold off.
      if (typeof value === "number" && !Number.isFinite(value))
        throw new HarkenError("option", `${name} must be finite`);
      if (value !== undefined) call("options_set_json", options, name, JSON.stringify(value));
    }
    for (const [name, voice] of Object.entries(voices)) call("options_add_voice", options, name, voice);
  } catch (error) {
    native("options_free")(options);
    throw error;
  }
  return options;
}

export function countFrames(samples, channels) {
  if (!(samples instanceof Float32Array) || !Number.isInteger(channels) || samples.length % channels !== 0) {
    throw new HarkenError("option", "the samples must be a Float32Array of whole frames");
  }
  return samples.length / channels;
}
