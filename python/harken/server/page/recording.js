// One recording's view, which ties its transcript to the player.

import { RECORDINGS, call, remove } from "./api.js";
import { $, ask, element } from "./dom.js";
import { facts } from "./format.js";
import { load, seek } from "./player.js";
import { Transcript } from "./transcript.js";

const FORMATS = { txt: "Text", srt: "Subtitles", vtt: "Web subtitles", tsv: "Table", json: "Everything" };

export async function showRecording(parameters, signal) {
  for (const id of ["name", "facts", "warnings", "formats"]) $(id).replaceChildren();
  const say = (text) => $("transcript").replaceChildren(element("p", { className: "empty" }, text));
  say("Loading…");
  $("delete").onclick = null;
  const path = `${RECORDINGS}/${encodeURIComponent(parameters.get("id"))}`;
  let recording, segments;
  try {
    [recording, { segments }] = await Promise.all([call(path), call(`${path}/transcript`)]);
  } catch (error) {
    return signal.aborted || say(`This recording cannot be shown: ${error.message}.`);
  }
  if (signal.aborted) return;
  describe(recording, path);

  // The transcript has speakers by their names, and the server renames them by their labels.
  async function rename(name) {
    const input = { value: name };
    const answer = await ask("Rename this speaker", { agree: "Rename", input });
    if (answer === null) return;
    const labels = Object.keys(recording.speakers).filter((label) => recording.speakers[label] === name);
    const speakers = Object.fromEntries(labels.map((label) => [label, answer]));
    recording = await call(path, "PATCH", { speakers });
    transcript.rename(name, recording.speakers[labels[0]]);
  }

  const transcript = new Transcript($("transcript"), segments, { seek, rename, signal });
  if (!segments.length) say("No speech was found in this recording.");
  load(`${path}/audio`, recording.duration, (time, hasJumped) => transcript.follow(time, hasJumped), signal);
  if (parameters.has("t")) seek(Number(parameters.get("t")) || 0);
}

function describe(recording, path) {
  document.title = `${recording.name} · Harken`;
  $("name").textContent = recording.name;
  $("facts").textContent = facts(recording);
  $("warnings").append(...recording.warnings.map((text) => element("p", { className: "note" }, text)));
  const hasSpeakers = Object.keys(recording.speakers).length > 0;
  const formats = hasSpeakers ? { ...FORMATS, rttm: "Speaker turns" } : FORMATS;
  for (const [format, label] of Object.entries(formats)) {
    const link = { href: `${path}/transcript?format=${format}`, download: "" };
    $("formats").append(element("a", link, label, element("span", { className: "muted" }, `.${format}`)));
  }
  $("delete").onclick = async () => {
    if (await remove(recording)) location.hash = "#/";
  };
}

addEventListener("click", ({ target }) => {
  if (!target.closest("#export summary")) $("export").open = false;
});
