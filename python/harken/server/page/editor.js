// Turns typing in the transcript into edits of its draft.

import { $, set } from "./dom.js";
import { offsetIn } from "./transcript.js";
import { joined, replaced, split, wordsOf } from "./turns.js";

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
      const action = {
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

  // What was typed ends at the caret, which tells "a| b" with a space added from "a |b".
  #takeTyping(node) {
    const [turn, text] = [this.#transcript.turnAt(node), node.textContent.replace(/[\s\p{Cc}]/gu, " ")];
    const [old, caret] = [turn.text, this.caret()?.from ?? 0];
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
