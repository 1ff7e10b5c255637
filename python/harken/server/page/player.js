// The player at the foot of a recording. It reports "time" as it plays, and "jump" when it is started or sent
// somewhere.

import { call, isUp, recovery, withRetries } from "./api.js";
import { $, set, sleep } from "./dom.js";
import { clock } from "./format.js";
import { drawPeaks } from "./waveform.js";

const SPEEDS = [1, 1.25, 1.5, 2, 0.75];
const media = $("media");

export class Player extends EventTarget {
  time = 0;
  #duration;
  #frame;
  #until = Infinity; // where playing is to pause

  constructor(path, duration, signal) {
    super();
    this.#duration = $("seek").max = duration;
    $("length").textContent = clock(duration);
    $("play").onclick = () => this.toggle();
    $("seek").oninput = ({ target }) => this.seek(target.valueAsNumber);
    media.onplay = media.onpause = media.onemptied = () => this.#showState();
    media.onloadedmetadata = () => (media.currentTime = this.time);
    media.onerror = () => this.#recover(signal);
    signal.addEventListener("abort", () => {
      media.removeAttribute("src");
      media.load();
      cancelAnimationFrame(this.#frame);
    });
    this.#show(0);
    this.#load(`${path}/playback`, signal);
  }

  seek(time) {
    this.#until = Infinity;
    this.#show(Math.min(Math.max(time, 0), this.#duration));
    if (media.readyState) media.currentTime = this.time;
    this.dispatchEvent(new Event("jump"));
  }

  get isPlaying() {
    return !media.paused;
  }

  toggle() {
    if (!media.paused || $("player").hidden) return media.pause();
    media.play().catch(() => {}); // onerror reports it
    this.dispatchEvent(new Event("jump"));
  }

  playBetween(start, end = Infinity) {
    this.seek(start);
    this.#until = end;
    if (media.paused) this.toggle();
  }

  async #load(path, signal) {
    $("play").disabled = $("picture").hidden = media.hidden = true;
    drawPeaks([]);
    let playback;
    for (
      let tries = 0;
      (playback = await withRetries(() => call(path, "POST"), signal)).status === "preparing";
      tries++
    ) {
      $("player-state").textContent = tries ? "Preparing the recording for playing…" : "";
      await sleep(Math.min(200 * (tries + 1), 2000));
    }
    $("player-state").textContent = playback.error ? `This recording cannot be played: ${playback.error}.` : "";
    if (playback.error) return;
    drawPeaks(playback.peaks);
    $("picture").hidden = !playback.media_type.startsWith("video/");
    showPicture(!$("picture").hidden);
    media.src = path;
    $("play").disabled = false;
  }

  async #recover(signal) {
    if (media.error.code !== MediaError.MEDIA_ERR_NETWORK && (await isUp())) {
      $("player-state").textContent = "This browser cannot play the recording.";
      return;
    }
    media.pause();
    await recovery();
    if (!signal.aborted) media.load();
  }

  #showState() {
    $("play").ariaLabel = media.paused ? "Play" : "Pause";
    $("play")
      .querySelector("use")
      .setAttribute("href", media.paused ? "#i-play" : "#i-pause");
    cancelAnimationFrame(this.#frame);
    // timeupdate comes four times a second, which would skip short words.
    const tick = () => {
      if (media.readyState) this.#show(media.currentTime);
      if (this.time >= this.#until) {
        this.#until = Infinity;
        media.pause();
      }
      if (!media.paused) this.#frame = requestAnimationFrame(tick);
    };
    tick();
  }

  #show(time) {
    this.time = $("seek").value = time;
    set($("position"), { textContent: clock(time) });
    set($("seek"), { ariaValueText: clock(time) });
    this.dispatchEvent(new Event("time"));
  }
}

function showPicture(isShown) {
  media.hidden = !isShown;
  $("picture").ariaPressed = isShown;
}

$("picture").onclick = () => showPicture(media.hidden);
$("speed").onclick = () => {
  const speed = SPEEDS[(SPEEDS.indexOf(media.playbackRate) + 1) % SPEEDS.length];
  media.playbackRate = media.defaultPlaybackRate = speed;
  $("speed").textContent = `${speed}×`;
};
