// A recording's warnings, in words for people. The server's are for programs too, and name options.

import { clock, counted, listed } from "./format.js";

const GAP = /^no text for ([\d.]+) s to ([\d.]+) s(?: of channel (\d+))?/;
const TRACKS = /read only audio (.*); set track /;
const OPTION = /--\w|`|[a-z]_[a-z]/;

// Where there seemed to be speech, but the model gave no text.
export function gapsOf({ warnings }) {
  return warnings
    .map((warning) => warning.match(GAP))
    .filter(Boolean)
    .map(([key, start, end, channel]) => ({ key, start: Number(start), end: Number(end), channel }));
}

// The other warnings. One that is about a moment has its `time`.
export function notesOf({ warnings }) {
  return warnings.filter((warning) => !GAP.test(warning)).map(note);
}

function note(warning) {
  const [fact, ...remedies] = warning.split("; ");
  const advice = TRACKS.test(warning) ? ["“Transcribe again” offers the others"] : [];
  let time;
  const text = [fact, ...remedies.filter((remedy) => !OPTION.test(remedy)), ...advice]
    .join("; ")
    .replace(
      /between (\d+) and (\d+) s/,
      (_, start, end) => `between ${clock((time = Number(start)))} and ${clock(end)}`,
    )
    .replace(/(\d+):(\d\d):(\d\d\.\d\d)/g, (_, hours, minutes, seconds) => {
      const moment = 3600 * hours + 60 * minutes + Number(seconds);
      time ??= moment;
      return clock(moment);
    });
  return { key: warning, text, time };
}

export function inOneLine(recording) {
  const [gaps, [first, ...rest]] = [gapsOf(recording), notesOf(recording)];
  return listed(
    gaps.length && counted(gaps.length, "gap"),
    first?.text,
    rest.length && counted(rest.length, "more note"),
  );
}

// Each is [number, label]. There are none unless some were left out.
export function tracksOf({ warnings }) {
  const named = warnings.map((warning) => warning.match(TRACKS)?.[1]).find(Boolean) ?? "";
  return [...named.matchAll(/(\d+)(?: \([^)]*\))?/g)].map(([label, number]) => [number, `Track ${label}`]);
}
