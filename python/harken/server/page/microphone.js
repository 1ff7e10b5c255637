// Records with live text from the Realtime socket, and then sends the recording to the queue.

import { $, toast } from "./dom.js";
import { clock } from "./format.js";
import { upload } from "./uploads.js";
import { wavFile } from "./wav.js";

const TRANSCRIPTION = "conversation.item.input_audio_transcription";

$("record").onclick = async () => {
  if (!navigator.mediaDevices) return toast("Browsers allow the microphone only on localhost or HTTPS.");
  $("record").disabled = true;
  const context = new AudioContext();
  try {
    await record(context);
  } finally {
    context.close();
    $("record").disabled = false;
    $("live").hidden = true;
  }
};

async function record(context) {
  await context.audioWorklet.addModule("page/capture.js");
  const media = await navigator.mediaDevices.getUserMedia({ audio: true });
  const mono = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
  const capture = new AudioWorkletNode(context, "capture", mono);
  const live = openLiveText(context.sampleRate);
  const blocks = [];
  capture.port.onmessage = ({ data }) => {
    blocks.push(data);
    live.send(blocks);
    $("live-time").textContent = clock((blocks.length * data.length) / context.sampleRate);
  };
  context.createMediaStreamSource(media).connect(capture);
  for (const id of ["confirmed", "hypothesis", "live-time"]) $(id).replaceChildren();
  $("live").hidden = false;

  const [track] = media.getTracks();
  await new Promise((resolve) => ($("stop").onclick = track.onended = resolve));
  track.stop();
  live.close();
  const stamp = new Date().toLocaleString("sv").replaceAll(":", "."); // Swedish dates are ISO's
  upload(wavFile(blocks, context.sampleRate, `Recording ${stamp}.wav`));
}

// The recording does not depend on the socket: if that fails, only the live text is lost.
function openLiveText(rate) {
  const socket = new WebSocket(new URL("v1/realtime", location.href).href.replace(/^http/, "ws"));
  const emit = (event) => socket.send(JSON.stringify(event));
  const { model, language } = Object.fromEntries(new FormData($("options")));
  const input = { format: { type: "audio/pcm", rate }, transcription: { model, language } };
  let sent = 0;
  const close = () => {
    socket.onclose = null;
    socket.close();
  };
  socket.onopen = () => emit({ type: "session.update", session: { audio: { input } } });
  socket.onclose = () => toast("Live text is not available. The recording goes on.");
  socket.onmessage = ({ data }) => {
    const event = JSON.parse(data);
    if (event.type === `${TRANSCRIPTION}.delta`) {
      $("confirmed").append(event.delta);
      $("hypothesis").replaceChildren();
    }
    if (event.type === `${TRANSCRIPTION}.completed`) $("confirmed").append(" ");
    if (event.type === "harken.hypothesis") $("hypothesis").textContent = event.text;
    if (event.type === "error") {
      toast(`Live text has stopped: ${event.error.message}`);
      close();
    }
    $("live-text").scrollTop = $("live-text").scrollHeight;
  };
  const send = (blocks) => {
    while (socket.readyState === WebSocket.OPEN && sent < blocks.length) {
      const audio = btoa(String.fromCharCode(...new Uint8Array(blocks[sent++].buffer)));
      emit({ type: "input_audio_buffer.append", audio });
    }
  };
  return { send, close };
}
