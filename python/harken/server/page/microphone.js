// Records with live text, and then sends the recording to the queue.

import { Offline, patiently } from "./api.js";
import { ask } from "./dialog.js";
import { $, toast } from "./dom.js";
import { clock } from "./format.js";
import { openLiveText } from "./live-text.js";
import { valuesOf } from "./options.js";
import { allTakes, blocksOf, forgetTake, keepBlock } from "./takes.js";
import { newKey, upload } from "./uploads.js";
import { wavFile } from "./wav.js";

const FAULTS = {
  NotAllowedError:
    "The microphone is blocked. Allow it with the icon at the left of the address bar, and in your system's privacy settings, and press Record again.",
  NotFoundError: "No microphone was found. Connect one, and press Record again.",
  NotReadableError: "The microphone cannot be opened. Another program may be using it.",
};

// Loaded now, so that recording works while the server is down.
const context = isSecureContext && new AudioContext();
const worklet =
  context &&
  patiently(() => context.audioWorklet.addModule("page/capture.js").catch(() => Promise.reject(new Offline())));

$("record").onclick = async () => {
  const explain = (explanation) => ask("Cannot record", { ok: "OK" }, { explanation, canDecline: false });
  if (!context) return explain("Browsers allow the microphone only on localhost or over HTTPS.");
  $("record").disabled = true;
  context.resume();
  try {
    const media = await navigator.mediaDevices.getUserMedia({ audio: true });
    const stamp = new Date().toLocaleString("sv").replaceAll(":", "."); // Swedish dates are ISO's
    const take = { key: newKey(), name: `Recording ${stamp}.wav`, rate: context.sampleRate, fields: valuesOf() };
    await worklet;
    // The lock tells other windows that this one is still seeing to the take.
    navigator.locks.request(take.key, async () => send(take, await record(media, take)));
  } catch (error) {
    $("record").disabled = false;
    explain(FAULTS[error.name] ?? error.message);
  }
};

async function record(media, take) {
  const mono = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
  const [source, capture] = [context.createMediaStreamSource(media), new AudioWorkletNode(context, "capture", mono)];
  const [live, blocks] = [openLiveText(take), []];
  const warn = () => toast("This browser cannot store the recording. Keep the page open until it is uploaded.");
  capture.port.onmessage = ({ data }) => {
    keepBlock(take, blocks.push(data), data).catch(warn);
    live.send(data);
    $("live-time").textContent = clock((blocks.length * data.length) / take.rate);
  };
  source.connect(capture);
  $("live-time").textContent = "";
  $("live").hidden = false;

  const [track] = media.getTracks();
  await new Promise((resolve) => ($("stop").onclick = track.onended = resolve));
  capture.port.onmessage = null;
  track.stop();
  source.disconnect();
  live.close();
  context.suspend();
  $("live").hidden = true;
  $("record").disabled = false;
  location.hash = "#/";
  return blocks;
}

async function send(take, blocks) {
  if (blocks.length)
    await upload(wavFile(blocks, take.rate, take.name), take.fields, { key: take.key, isRecording: true });
  await forgetTake(take);
}

// Those that a reload, a crash or a closed window left behind.
async function sendLeftovers() {
  for (const take of await allTakes()) navigator.locks.request(take.key, async () => send(take, await blocksOf(take)));
}

if (context) sendLeftovers();
addEventListener("beforeunload", (event) => $("live").hidden || event.preventDefault());
