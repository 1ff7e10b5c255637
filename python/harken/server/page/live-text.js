// The text of a recording as it is spoken. If the socket fails, only this text is lost, until it is back.

import { $ } from "./dom.js";

const TRANSCRIPTION = "conversation.item.input_audio_transcription";
const RETRY_INTERVAL = 2000;
const MOST_WAITING_BLOCKS = 50;

export function openLiveText({ rate, fields: { model, language, hotwords = "" } }) {
  const keywords = hotwords
    .split(",")
    .map((word) => word.trim())
    .filter(Boolean);
  const input = { format: { type: "audio/pcm", rate }, transcription: { model, language, keywords } };
  let [socket, timer, waiting] = [null, null, []];
  const emit = (event) => socket.send(JSON.stringify(event));

  function connect() {
    socket = new WebSocket(new URL("v1/realtime", location.href).href.replace(/^http/, "ws"));
    socket.onopen = () => {
      $("live-fault").textContent = "";
      emit({ type: "session.update", session: { audio: { input } } });
    };
    socket.onmessage = ({ data }) => show(JSON.parse(data));
    socket.onclose = () => {
      $("live-fault").textContent = "The server is not answering, or is busy. The recording goes on.";
      $("confirmed").append($("hypothesis").textContent, " ");
      $("hypothesis").textContent = "";
      timer = setTimeout(connect, RETRY_INTERVAL);
    };
  }

  function send(block) {
    waiting = [...waiting.slice(-MOST_WAITING_BLOCKS), block];
    while (socket.readyState === WebSocket.OPEN && waiting.length) {
      const bytes = new Uint8Array(waiting.shift().buffer);
      emit({ type: "input_audio_buffer.append", audio: btoa(String.fromCharCode(...bytes)) });
    }
  }

  function close() {
    clearTimeout(timer);
    socket.onclose = null;
    socket.close();
  }

  for (const id of ["confirmed", "hypothesis", "live-fault"]) $(id).textContent = "";
  connect();
  return { send, close };
}

function show(event) {
  if (event.type === `${TRANSCRIPTION}.delta`) {
    $("confirmed").append(event.delta);
    $("hypothesis").textContent = "";
  }
  if (event.type === `${TRANSCRIPTION}.completed`) $("confirmed").append(" ");
  if (event.type === "harken.hypothesis") $("hypothesis").textContent = event.text;
  if (event.type === "error") $("live-fault").textContent = `Live text has failed: ${event.error.message}.`;
  $("live-text").scrollTop = $("live-text").scrollHeight;
}
