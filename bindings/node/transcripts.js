// A transcript is the parsed JSON of `harken transcribe`, so it can be saved and edited as it is.

import { HarkenError, make, makeOptions, take } from "./library.js";
import { readCues, readText, segmentsOf } from "./records.js";

export const takeText = (pointer) => take("text", pointer, readText);

export const takeTranscript = (pointer) =>
  take("transcript", pointer, () => JSON.parse(takeText(make("transcript_to_json", pointer))));

export const makeTranscript = (transcript) => make("transcript_from_json", JSON.stringify(transcript));

function cut(transcript, limits, name, ...more) {
  return take("transcript", makeTranscript(transcript), (pointer) =>
    take("options", makeOptions(limits), (options) => make(name, ...segmentsOf(pointer), ...more, options)),
  );
}

export const subtitles = (transcript, format, limits = {}) => takeText(cut(transcript, limits, "subtitles", format));

export const cues = (transcript, limits = {}) => take("cues", cut(transcript, limits, "cues"), readCues);

export function correct(transcript, segment, { text = null, speaker = null }) {
  if (!Number.isInteger(segment) || segment < 0) throw new HarkenError("option", `there is no segment ${segment}`);
  return take("transcript", makeTranscript(transcript), (pointer) =>
    takeTranscript(make("transcript_correct", pointer, segment, text, speaker)),
  );
}
