// Turns typing in the transcript into edits of its draft.

import { $, set } from "./dom.js";
import { offsetIn } from "./transcript.js";
import { joined, replaced, split, wordsOf } from "./turns.js";

const HALF_LINE = 12; // pixels

const withSingleBreaks = (text) => text.replace(/\s*\n\s*/g, "\n");

export class Editor {
  #transcript;
  #draft;

  constructor(transcript, signal) {
    [this.#transcript, this.#draft] = [transcript, transcript.draft];
    const on = (type, action) => $("transcript").addEventListener(type, action, { signal });
    on("input", ({ target }) => this.#takeTyping(target));
    let composition;
    const endComposition = () => {
      this.#draft.composition = null;
      composition?.resolve();
    };
    on("compositionstart", () => {
      endComposition();
      this.#draft.composition = (composition = Promise.withResolvers()).promise;
    });
    for (const type of ["compositionend", "focusout"]) on(type, endComposition);
    signal.addEventListener("abort", endComposition);
    on("beforeinput", (event) => {
      const text = event.data ?? event.dataTransfer?.getData("text/plain");
      const insertLines = text?.includes("\n") && (() => this.#insertLines(text));
      const action = {
        insertText: insertLines,
        insertFromPaste: insertLines,
        insertParagraph: () => this.#split(),
        insertLineBreak: () => this.#split(),
        historyUndo: () => this.step("undo"),
        historyRedo: () => this.step("redo"),
      }[event.inputType];
      if (!action) return;
      event.preventDefault();
      action();
    });
    on("keydown", (event) => {
      const caret = event.key === "Backspace" && getSelection().isCollapsed && this.caret();
      if (caret?.from !== 0 || event.repeat) return;
      event.preventDefault();
      this.join(caret.turn);
    });
    on("keydown", (event) => this.#crossTurns(event));
    $("edit").onclick = () => this.setEditing(!transcript.isEditing);
    $("undo").onclick = () => this.step("undo");
    $("redo").onclick = () => this.step("redo");
    transcript.addEventListener("draw", () => this.#showState(), { signal });
  }

  setEditing(isEditing) {
    this.#transcript.isEditing = isEditing;
    this.#transcript.draw();
  }

  // Where the user is typing, if they are.
  caret() {
    const [text, { focusNode, focusOffset }] = [document.activeElement, getSelection()];
    if (!text.matches(".text") || !text.contains(focusNode)) return null;
    return { turn: this.#transcript.turnAt(text), from: offsetIn(text, focusNode, focusOffset) };
  }

  timeAtCaret() {
    const caret = this.caret();
    return caret && (wordsOf(caret.turn).findLast(({ from }) => from <= caret.from) ?? caret.turn).start;
  }

  step(direction) {
    return this.#draft.step(direction);
  }

  join(turn) {
    const index = this.#transcript.turns.findIndex(({ key }) => key === turn.key);
    const [before, current] = [this.#transcript.turns[index - 1], this.#transcript.turns[index]];
    if (!before) return;
    this.#draft.edit(joined(this.#draft.passages, before, current));
    if (this.#transcript.isEditing) this.#moveCaret(this.#transcript.turns[index - 1], before.text.length);
  }

  #split() {
    const { turn, from } = this.caret();
    const [index, edit] = [this.#transcript.turns.indexOf(turn), split(this.#draft.passages, turn, from)];
    if (!edit) return;
    this.#draft.edit(edit);
    this.#moveCaret(this.#transcript.turns[index + 1], 0);
  }

  // The browser would make elements of the line breaks, which a turn's text would then lack.
  #insertLines(text) {
    const [range, lines] = [getSelection().getRangeAt(0), new Text(text)];
    range.deleteContents();
    range.insertNode(lines);
    getSelection().collapse(lines, lines.length);
    this.#takeTyping(document.activeElement);
  }

  // Each turn is a field of its own, at whose edges the arrow keys would stop.
  #crossTurns(event) {
    const { key, target, shiftKey, ctrlKey, metaKey, altKey, isComposing } = event;
    const forward = target.dir === "rtl" ? -1 : 1;
    const step = { ArrowUp: -1, ArrowDown: 1, ArrowLeft: -forward, ArrowRight: forward }[key];
    if (!step || shiftKey || ctrlKey || metaKey || altKey || isComposing || !getSelection().isCollapsed) return;
    const { turn, from } = this.caret() ?? {};
    const { turns } = this.#transcript;
    const next = turn && turns[turns.indexOf(turn) + step];
    if (!next) return;
    const edge = step > 0 ? turn.text.length : 0;
    const lineOf = (at) => this.#transcript.rangeOf({ turn, from: at, to: at }).getBoundingClientRect().top;
    if (/Up|Down/.test(key) ? Math.abs(lineOf(from) - lineOf(edge)) > HALF_LINE : from !== edge) return;
    event.preventDefault();
    const offset = step > 0 ? 0 : next.text.length;
    this.#moveCaret(next, offset);
    this.#transcript.reveal({ turn: next, from: offset, to: offset });
  }

  // What was typed ends at the caret, which tells "a| b" with a space added from "a |b".
  #takeTyping(node) {
    const lines = withSingleBreaks(node.textContent);
    const [turn, text] = [this.#transcript.turnAt(node), lines.replace(/[\s\p{Cc}]/gu, " ")];
    const [old, caret] = [turn.text, withSingleBreaks(node.textContent.slice(0, this.caret()?.from ?? 0)).length];
    let [head, tail] = [0, 0];
    while (tail < Math.min(old.length, text.length - caret) && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
    while (head < Math.min(old.length, text.length) - tail && old[head] === text[head]) head++;
    const isRewritten = text !== node.textContent;
    const edit = replaced(
      this.#draft.passages,
      turn,
      [{ from: head, to: old.length - tail }],
      text.slice(head, text.length - tail),
    );
    if (edit.size) this.#draft.edit(edit, turn.key);
    if (isRewritten || this.caret()?.from !== caret) this.#moveCaret(this.#transcript.turnAt(node), caret);
    // Pasted paragraphs become turns.
    for (const { index } of [...lines.matchAll(/\n/g)].reverse()) {
      const parting = split(this.#draft.passages, this.#transcript.turnAt(node), index);
      if (parting) this.#draft.edit(parting, turn.key);
    }
  }

  #moveCaret(turn, offset) {
    this.#transcript.select({ turn, from: offset, to: offset });
  }

  #showState() {
    const { history, isSaved, fault, renamingFault, conflicts } = this.#draft;
    const [canUndo, canRedo] = [history.has("undo"), history.has("redo")];
    set($("edit"), { ariaPressed: `${this.#transcript.isEditing}` });
    set($("undo"), { disabled: !canUndo });
    set($("redo"), { disabled: !canRedo });
    const trouble =
      (fault && !isSaved && `Not saved yet. ${fault.message}`) ||
      (conflicts.length && "Not saved yet. Choose a version.") ||
      (renamingFault && `Not renamed. ${renamingFault.message}`);
    const state = isSaved ? (canUndo || canRedo ? "Saved" : "") : "Saving…";
    set($("saving"), { textContent: trouble || state, className: trouble ? "error" : "muted" });
  }
}
