// Records with live text, and then sends the recording to the queue.

import { Offline, withRetries } from "./api.js";
import { ask } from "./dialog.js";
import { $, sleep, toast } from "./dom.js";
import { clock } from "./format.js";
import { openLiveText } from "./live-text.js";
import { valuesOf } from "./options.js";
import { allTakes, blocksOf, forgetTake, Keeper } from "./takes.js";
import { newKey, upload } from "./uploads.js";
import { wavFile } from "./wav.js";

const DRAINING_PATIENCE = 5000; // for a worklet that has stopped with its device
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
  withRetries(() => context.audioWorklet.addModule("page/capture.js").catch(() => Promise.reject(new Offline())));

let current = null; // the keeper of the take under way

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
    navigator.locks.request(take.key, async () => {
      const keeper = await record(media, take);
      await send(take, keeper.blocks, keeper.flush());
    });
  } catch (error) {
    $("record").disabled = false;
    explain(FAULTS[error.name] ?? error.message);
  }
};

async function record(media, take) {
  const mono = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
  const [source, capture] = [context.createMediaStreamSource(media), new AudioWorkletNode(context, "capture", mono)];
  let [captured, stored, isFailing] = [0, 0, false]; // samples
  // The clock shows what would survive a crash, unless nothing can be stored.
  const showTime = () => ($("live-time").textContent = clock((isFailing ? captured : stored) / take.rate));
  const keeper = new Keeper(take, (batch) => {
    isFailing = !batch;
    if (isFailing) toast("This browser cannot store the recording. Keep the page open until it is uploaded.");
    for (const block of batch ?? []) stored += block.length;
    if (keeper === current) showTime();
  });
  const [live, drained] = [openLiveText(take), Promise.withResolvers()];
  current = keeper;
  capture.port.onmessage = ({ data }) => {
    if (!data) return drained.resolve();
    keeper.add(data);
    live.send(data);
    captured += data.length;
    showTime();
  };
  source.connect(capture);
  $("live-time").textContent = "";
  $("live").hidden = false;

  const [track] = media.getTracks();
  await new Promise((resolve) => ($("stop").onclick = track.onended = resolve));
  // On a busy computer, blocks are still on their way.
  capture.port.postMessage("stop");
  await Promise.race([drained.promise, sleep(DRAINING_PATIENCE)]);
  capture.port.onmessage = current = null;
  track.stop();
  source.disconnect();
  live.close();
  context.suspend();
  $("live").hidden = true;
  $("record").disabled = false;
  location.hash = "#/";
  return keeper;
}

async function send(take, blocks, isKept = Promise.resolve(true)) {
  if (blocks.length) await upload(wavFile(blocks, take.rate, take.name), take.fields, { key: take.key, isKept });
  await isKept;
  await forgetTake(take);
}

// Those that a reload, a crash or a closed window left behind.
async function sendLeftovers() {
  for (const take of await allTakes()) navigator.locks.request(take.key, async () => send(take, await blocksOf(take)));
}

if (context) sendLeftovers();
addEventListener("beforeunload", (event) => {
  current?.hurry();
  if (current) event.preventDefault();
});
