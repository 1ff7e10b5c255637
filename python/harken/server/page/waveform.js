// The waveform behind the player's slider, with the speakers' turns beneath it. Its box is 1000 by 100.

import { $ } from "./dom.js";

export function drawPeaks(peaks) {
  const edge = (sign) =>
    peaks.map((peak, n) => `${((1000 * n) / peaks.length).toFixed(1)},${40 + sign * (0.5 + 0.38 * peak)}`);
  $("peaks").setAttribute("points", [...edge(-1), ...edge(1).reverse()].join(" "));
}

let drawn;

export function drawTurns(transcript, duration) {
  const place = (time) => ((1000 * time) / duration).toFixed(1);
  const bar = ({ start, parts }) => `M${place(start)},91H${place(parts.at(-1).piece.end)}`;
  const bySpeaker = Map.groupBy(
    transcript.turns.filter(({ speaker }) => speaker && duration),
    ({ speaker }) => speaker,
  );
  const bars = [...bySpeaker].map(([speaker, turns]) => [transcript.hueOf(speaker), turns.map(bar).join("")]);
  if (drawn === (drawn = `${bars}`)) return;
  const paths = bars.map(([hue, d]) => {
    const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
    path.setAttribute("d", d);
    path.style.setProperty("--hue", hue);
    return path;
  });
  $("turn-bars").replaceChildren(...paths);
}
