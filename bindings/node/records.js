// Copies the library's records into plain objects. The layouts are those of harken.h.

import koffi from "koffi";

// A field is a C type, or `[read]` for a list, whose items that function reads.
function record(fields, shape) {
  const members = Object.entries(fields).flatMap(([name, type]) =>
    Array.isArray(type)
      ? [
          [name, "void*"],
          [`${name}_count`, "size_t"],
        ]
      : [[name, type]],
  );
  const layout = koffi.struct(Object.fromEntries(members));
  return (pointer) => {
    const raw = koffi.decode(pointer, layout);
    for (const [name, type] of Object.entries(fields)) {
      if (!Array.isArray(type)) continue;
      const count = Number(raw[`${name}_count`]);
      raw[name] = count ? Array.from(koffi.decode(raw[name], "void*", count), type[0]) : [];
      delete raw[`${name}_count`];
    }
    return shape ? shape(raw) : raw;
  };
}

const TIMES = { start: "double", end: "double" };
const speakerOf = (raw) => (raw.speaker_name ? { speaker: raw.speaker_name } : {});

export const readText = (pointer) => koffi.decode(pointer, "char", -1);

const readWord = record(
  { word: "str", ...TIMES, probability: "double", speaker: "int", speaker_name: "str" },
  ({ word, start, end, probability, ...raw }) => ({ word, start, end, probability, ...speakerOf(raw) }),
);

const readSegment = record(
  {
    text: "str",
    ...TIMES,
    id: "int",
    speaker: "int",
    language: "str",
    words: [readWord],
    tokens: "void*",
    token_count: "size_t",
    temperature: "double",
    avg_logprob: "double",
    compression_ratio: "double",
    no_speech_prob: "double",
    speaker_name: "str",
    model: "str",
  },
  ({ tokens, token_count, speaker, speaker_name, ...rest }) => ({ ...rest, ...speakerOf({ speaker_name }) }),
);

export const readUpdate = record(
  {
    confirmed: "str",
    hypothesis: "str",
    language: "str",
    time: "double",
    lag: "double",
    utterance_ended: "bool",
    words: [readWord],
    hypothesis_words: [readWord],
    segments: [readSegment],
    dropped: [record({ ...TIMES, reason: "str" })],
    warnings: [readText],
    speech_since: "double",
  },
  (raw) => ({ ...raw, language: raw.language || null, speech_since: raw.speech_since < 0 ? null : raw.speech_since }),
);

export const readInfo = record({
  name: "str",
  family: "str",
  precision: "str",
  languages: [readText],
  detects_language: "bool",
  translates: "bool",
});

export const readLanguages = record(
  { languages: [record({ code: "str", probability: "double" })] },
  (raw) => raw.languages,
);

const readCue = record({ ...TIMES, lines: [readText], speaker_name: "str" }, ({ start, end, lines, ...raw }) => ({
  start,
  end,
  lines,
  ...speakerOf(raw),
}));

export const readCues = record({ cues: [readCue] }, (raw) => raw.cues);

// The list of a transcript's segments, as the functions for subtitles take it.
export const segmentsOf = record(
  { text: "void*", language: "void*", duration: "double", segments: "void*", count: "size_t" },
  (raw) => [raw.segments, raw.count],
);
