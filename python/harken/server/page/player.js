// The player at the foot of a recording.

import { $, toast } from "./dom.js";
import { clock } from "./format.js";

const SPEEDS = [1, 1.25, 1.5, 2, 0.75];
const audio = $("audio");

let listener = null;
let frame;

// `onTime` gets each new position, and whether the user has jumped there.
export function load(source, duration, onTime, signal) {
  audio.src = source;
  $("seek").max = duration;
  $("length").textContent = clock(duration);
  listener = onTime;
  show(0, false);
  signal.addEventListener("abort", () => {
    listener = null;
    audio.removeAttribute("src");
    audio.load();
  });
}

export function seek(time) {
  audio.currentTime = time;
  show(time, true);
}

function show(time, hasJumped) {
  $("seek").value = time;
  $("position").textContent = clock(time);
  listener?.(time, hasJumped);
}

// timeupdate comes four times a second, which would skip short words.
function tick() {
  show(audio.currentTime, false);
  frame = requestAnimationFrame(tick);
}

function toggle() {
  if (audio.paused) audio.play().catch(() => {}); // onerror reports it
  else audio.pause();
}

audio.onplay = audio.onpause = audio.onemptied = () => {
  $("play").ariaLabel = audio.paused ? "Play" : "Pause";
  $("play").querySelector("use").setAttribute("href", audio.paused ? "#i-play" : "#i-pause");
  cancelAnimationFrame(frame);
  if (!audio.paused) tick();
};
audio.onerror = () => toast("This browser cannot play the recording.");
$("play").onclick = toggle;
$("seek").oninput = ({ target }) => seek(target.valueAsNumber);
$("speed").onclick = () => {
  const speed = SPEEDS[(SPEEDS.indexOf(audio.playbackRate) + 1) % SPEEDS.length];
  audio.playbackRate = audio.defaultPlaybackRate = speed;
  $("speed").textContent = `${speed}×`;
};
addEventListener("keydown", (event) => {
  if (event.key !== " " || !listener || event.target !== document.body) return;
  event.preventDefault();
  toggle();
});
