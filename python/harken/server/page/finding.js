// Find and replace, within one transcript.

import { $, set } from "./dom.js";
import { counted } from "./format.js";
import { replaced } from "./turns.js";

export function setUpFinding(transcript, signal) {
  const { draft } = transcript;
  let [matches, index] = [[], -1];

  function pattern() {
    const text = $("finder").hidden ? "" : $("wanted").value.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
    const edge = $("whole-words").checked ? "[\\p{L}\\p{M}\\p{N}]" : "[]";
    return text && new RegExp(`(?<!${edge})${text}(?!${edge})`, $("match-case").checked ? "gu" : "giu");
  }

  function search() {
    const wanted = pattern();
    const placesIn = (turn) =>
      [...turn.text.matchAll(wanted)].map((m) => ({ turn, from: m.index, to: m.index + m[0].length }));
    matches = wanted ? transcript.turns.flatMap(placesIn) : [];
    index = Math.min(index, matches.length - 1);
    const byTurn = Map.groupBy(matches, ({ turn }) => turn);
    transcript.mark("found", (turn) => (byTurn.get(turn) ?? []).filter((match) => match !== matches[index]));
    transcript.mark("chosen", (turn) => (matches[index]?.turn === turn ? [matches[index]] : []));
    const place = index < 0 ? "" : `${index + 1} of `;
    set($("match-count"), { textContent: wanted ? place + counted(matches.length, "match", "matches") : "" });
    for (const id of ["replace", "replace-all"]) set($(id), { disabled: !matches.length });
  }

  function choose(next) {
    index = matches.length ? (next + matches.length) % matches.length : -1;
    search();
    if (index >= 0) transcript.reveal(matches[index]);
  }

  function replace(chosen) {
    const edit = new Map();
    for (const [turn, ranges] of Map.groupBy(chosen, ({ turn }) => turn)) {
      replaced(draft.passages, turn, ranges, $("replacement").value, edit);
    }
    if (edit.size) draft.edit(edit);
  }

  function open(isOpen) {
    $("finder").hidden = !isOpen;
    $("find").ariaPressed = isOpen;
    search();
    if (isOpen) $("wanted").select();
  }

  $("find").onclick = () => open($("finder").hidden);
  $("finder").oninput = ({ target }) => {
    if (target === $("replacement")) return;
    search();
    choose(0);
  };
  $("finder").onsubmit = (event) => {
    event.preventDefault();
    choose(index + 1);
  };
  $("finder").onkeydown = ({ key }) => {
    if (key !== "Escape") return;
    open(false);
    $("find").focus();
  };
  $("replace").onclick = () => {
    const [before, at] = [matches.length, Math.max(index, 0)];
    replace([matches[at]]);
    choose(at + 1 + matches.length - before); // past any matches within the replacement
  };
  $("replace-all").onclick = ({ detail }) => detail > 1 || replace(matches); // once for a double click
  transcript.addEventListener("draw", search, { signal });
  open(false);
}
