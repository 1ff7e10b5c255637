// The steps that can be undone and redone. A step has either `names`, or passages `before` and `after` it.

import { isSame } from "./passages.js";

const TYPING_PAUSE = 1200;

const holds = (passages, wanted) => [...wanted].every(([number, pieces]) => isSame(passages[number], pieces));
const present = (passages, numbers) => new Map([...numbers].map((number) => [number, passages[number]]));

export class History {
  #steps = { undo: [], redo: [] };

  has(direction) {
    return this.#steps[direction].length > 0;
  }

  // Call it before `changes` are applied. Edits of one `kind`, in quick succession, are undone together.
  addEdit(passages, changes, kind) {
    const [last, time] = [this.#steps.undo.at(-1), Date.now()];
    const continues = kind && last?.kind === kind && time - last.time < TYPING_PAUSE && holds(passages, last.after);
    const { before = [], after = [] } = continues ? this.#steps.undo.pop() : {};
    const step = { before: new Map([...present(passages, changes.keys()), ...before]), kind, time };
    this.add({ ...step, after: new Map([...after, ...changes]) });
  }

  add(step) {
    this.#steps.undo.push(step);
    this.#steps.redo = [];
  }

  next(direction) {
    return this.#steps[direction].at(-1);
  }

  // Returns the passages to put back. If another window has changed any, the step is dropped, and it returns null:
  // part of a step could lose the words that it moved.
  takeEdit(direction, passages) {
    const step = this.next(direction);
    const isWhole = holds(passages, step.after);
    this.finish(direction, step, isWhole && { before: present(passages, step.after.keys()), after: step.before });
    return isWhole ? step.before : null;
  }

  finish(direction, step, inverse) {
    this.#steps[direction] = this.#steps[direction].filter((other) => other !== step);
    if (inverse) this.#steps[direction === "undo" ? "redo" : "undo"].push(inverse);
  }
}
