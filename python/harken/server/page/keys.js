// The keyboard, in a recording. docs/library.md lists the keys.

import { $ } from "./dom.js";

const JUMP = 5; // seconds

export function setUpKeys({ player, following, editor, transcript }, signal) {
  function playFromCaret() {
    if (!player.isPlaying) player.seek(editor.timeAtCaret() ?? player.time);
    player.toggle();
  }

  function edit() {
    editor.setEditing(true);
    transcript.select(following.word ?? { turn: transcript.turns[0], from: 0, to: 0 });
  }

  const anywhere = {
    "Ctrl+Enter": playFromCaret,
    "Ctrl+z": () => editor.step("undo"),
    "Ctrl+Shift+z": () => editor.step("redo"),
    "Ctrl+y": () => editor.step("redo"),
    F8: () => following.nextUnsure(),
  };
  const inText = { Escape: () => editor.setEditing(false) };
  const outsideText = {
    ArrowLeft: () => player.seek(player.time - JUMP),
    ArrowRight: () => player.seek(player.time + JUMP),
    "Shift+ArrowLeft": () => following.step(-1),
    "Shift+ArrowRight": () => following.step(1),
    u: () => following.nextUnsure(),
    e: () => transcript.turns.length && edit(),
    f: () => $("find").click(),
  };

  function onKey(event) {
    const { target, ctrlKey, metaKey, shiftKey, altKey } = event;
    if (altKey || event.isComposing || target.closest("dialog, select, input:not(#seek)")) return;
    // On a layout without Latin letters, a key counts by its place.
    const key = (/^\P{ASCII}$/u.test(event.key) && event.code.match(/^Key(.)$/)?.[1]) || event.key;
    const name = `${ctrlKey || metaKey ? "Ctrl+" : ""}${shiftKey ? "Shift+" : ""}${key.length > 1 ? key : key.toLowerCase()}`;
    const space = target.closest("button, summary") ? {} : { " ": () => player.toggle() };
    const action = { ...anywhere, ...(target.isContentEditable ? inText : { ...outsideText, ...space }) }[name];
    if (!action) return;
    event.preventDefault();
    action();
  }

  addEventListener("keydown", onKey, { signal });
  // A clicked button gives up the focus, or Space would press it again. It does so before it opens a dialog, which
  // would give the focus back.
  const blur = ({ target, detail }) => detail && target.closest("button, summary")?.blur();
  $("recording").addEventListener("click", blur, { signal, capture: true });
}
