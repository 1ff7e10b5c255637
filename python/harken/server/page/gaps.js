// Listening to gaps and typing into them, and the notes above a transcript.

import { $, button, element, set, showList } from "./dom.js";
import { counted } from "./format.js";
import { withGapPiece } from "./turns.js";

const MARGIN = 0.5; // seconds that are played on either side of a gap

export function setUpGaps(transcript, player, editor, signal) {
  const { draft } = transcript;

  function typeInto(gap) {
    const isFor = ({ piece }) => piece.gap?.[0] === gap.start && piece.gap[1] === gap.end;
    const holder = () => transcript.turns.find(({ parts }) => parts.some(isFor));
    if (!holder()) draft.edit(withGapPiece(draft.passages, gap));
    editor.setEditing(true);
    const turn = holder();
    const { from } = turn.parts.find(isFor);
    transcript.select({ turn, from, to: from });
  }

  function onClick({ target }) {
    const gap = transcript.gaps.find(({ key }) => key === target.closest(".gap")?.dataset.key);
    if (!gap) return;
    if (target.matches(".type")) typeInto(gap);
    else player.playBetween(gap.start - MARGIN, gap.end + MARGIN);
  }

  let visited = -1;
  $("next-gap").onclick = () => {
    const rows = $("transcript").querySelectorAll(".gap");
    const row = rows[(visited = (visited + 1) % rows.length)];
    row.scrollIntoView({ block: "center" });
    row.querySelector("button").focus({ preventScroll: true });
  };

  function noteView({ text, time }) {
    const listen = time !== null && button("Listen", () => player.playBetween(time), { className: "link" });
    return { node: element("li", {}, `${text} `, listen), update() {} };
  }

  function draw() {
    const [{ length }, { notes }] = [transcript.gaps, draft.recording];
    set($("next-gap"), { hidden: !length, textContent: `Next gap (${length})` });
    set($("warnings"), { hidden: !notes.length });
    set($("note-count"), { textContent: `${counted(notes.length, "note")} about this transcript` });
    showList($("notes"), notes, "text", noteView);
  }

  $("warnings").open = draft.recording.notes.length === 1;
  $("transcript").addEventListener("click", onClick, { signal });
  transcript.addEventListener("draw", draw, { signal });
  signal.addEventListener("abort", () => showList($("notes"), []));
}
