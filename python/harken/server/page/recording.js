// One recording's view: its job's progress, and then its transcript with the player and the tools.

import { call, RECORDINGS, withRetries } from "./api.js";
import { $, set, showList, sleep } from "./dom.js";
import { Draft } from "./draft.js";
import { Editor } from "./editor.js";
import { setUpFinding } from "./finding.js";
import { Following } from "./following.js";
import { facts } from "./format.js";
import { setUpGaps } from "./gaps.js";
import { setUpKeys } from "./keys.js";
import { setUpFileMenu, setUpMenus } from "./menus.js";
import { Player } from "./player.js";
import { recordingRow } from "./rows.js";
import { setUpSpeakers } from "./speakers.js";
import { Transcript } from "./transcript.js";
import { setUpVersions } from "./versions.js";
import { drawTurns } from "./waveform.js";

const POLL_INTERVAL = 700;
const PARTS = ["finished", "export", "rename", "restore", "player"]; // that only a transcript has
const GONE = "This recording is not in the library. It may have been deleted, or the link may be damaged.";

export async function showRecording(parameters, signal) {
  const id = parameters.get("id") ?? "";
  const path = `${RECORDINGS}/${id}`;
  showOnly("Loading…");
  try {
    if (!/^[0-9a-f]+$/.test(id)) return showOnly(GONE);
    await waitForJob(path, signal);
    const draft = new Draft(path, await withRetries(() => call(`${path}/passages`), signal), signal);
    const player = open(draft, path, signal);
    if (parameters.has("t")) player.seek(Number(parameters.get("t")) || 0);
  } catch (error) {
    if (!error.status) throw error;
    if (!signal.aborted) showOnly(error.code === "not_found" ? GONE : error.message);
  }
}

function showOnly(message) {
  $("media").pause();
  $("name").textContent = "Recording";
  $("facts").textContent = "";
  $("notice").textContent = message;
  for (const id of [...PARTS, "menus"]) $(id).hidden = true;
  showList($("job"), []);
}

// A fault of the server's may pass, and the job goes on meanwhile.
async function poll(path, signal) {
  for (; ; await sleep(POLL_INTERVAL)) {
    signal.throwIfAborted();
    try {
      return await withRetries(() => call(path), signal);
    } catch (error) {
      if (!(error.status >= 500)) throw error;
      if (!signal.aborted) $("notice").textContent = error.message;
    }
  }
}

async function waitForJob(path, signal) {
  for (let recording; (recording = await poll(path, signal)).status !== "done"; ) {
    describe(recording);
    $("menus").hidden = false;
    setUpFileMenu(() => recording, path);
    $("notice").textContent = "The transcript will appear here.";
    showList($("job"), [recording], "id", recordingRow);
    await sleep(POLL_INTERVAL);
  }
  showList($("job"), []);
}

function open(draft, path, signal) {
  const { duration } = draft.recording;
  for (const id of [...PARTS, "menus"]) $(id).hidden = false;
  $("notice").textContent = draft.passages.length ? "" : "No speech was found in this recording.";
  $("tools").hidden = !draft.passages.length;

  const [transcript, player] = [new Transcript(draft, signal), new Player(path, duration, signal)];
  const [editor, following] = [new Editor(transcript, signal), new Following(transcript, player, signal)];
  setUpFinding(transcript, signal);
  setUpGaps(transcript, player, editor, signal);
  setUpSpeakers(transcript, editor, signal);
  setUpVersions(transcript, editor, signal);
  setUpKeys({ player, following, editor, transcript }, signal);
  setUpMenus(draft, path);
  transcript.addEventListener("draw", () => {
    if (draft.fault?.code === "not_found") return showOnly(GONE);
    const speakers = Object.fromEntries(transcript.speakers.map((label) => [label, transcript.nameOf(label)]));
    describe({ ...draft.recording, speakers });
    drawTurns(transcript, duration);
  });
  transcript.draw();
  return player;
}

function describe(recording) {
  set(document, { title: `${recording.name} · Harken` });
  set($("name"), { textContent: recording.name });
  set($("facts"), { textContent: facts(recording) });
}
