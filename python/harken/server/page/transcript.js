// Draws a draft's turns. Each is plain text, and words are marked by highlights, which keeps ten hours light.

import { $, element, set, showList } from "./dom.js";
import { clock, directionOf } from "./format.js";
import { follow } from "./places.js";
import { languageOf, turnsOf, wordsOf } from "./turns.js";

const SETTLING_FRAMES = 10;

export class Transcript extends EventTarget {
  turns = [];
  isEditing = false;
  #views = new Map();
  #visible = new Set();
  #marks = new Map();
  #observer;
  #revealed;

  constructor(draft, signal) {
    super();
    this.draft = draft;
    this.#observer = new IntersectionObserver((entries) => {
      for (const { target, isIntersecting } of entries) this.#visible[isIntersecting ? "add" : "delete"](target);
      this.paint();
    });
    draft.addEventListener("change", () => this.draw(), { signal });
    signal.addEventListener("abort", () => {
      this.#observer.disconnect();
      showList($("transcript"), []);
      CSS.highlights.clear();
    });
  }

  draw() {
    const [earlier, selection] = [this.turns, this.#selection()];
    this.turns = turnsOf(this.draft.passages);
    $("transcript").classList.toggle("with-speakers", this.isEditing || this.turns.some(({ speaker }) => speaker));
    const rows = [...this.turns];
    for (const gap of this.gaps) {
      rows.splice(rows.findLastIndex(({ start }) => start < gap.start) + 1, 0, gap);
    }
    this.#views = showList($("transcript"), rows, "key", (row) => (row.parts ? this.#newView() : gapView(row)));
    if (selection) this.#restore(selection, earlier);
    this.paint();
    this.dispatchEvent(new Event("draw"));
  }

  get gaps() {
    return this.draft.recording.gaps.map((gap) => ({ ...gap, key: `gap ${gap.start} ${gap.end} ${gap.channel}` }));
  }

  // The labels of those who have words.
  get speakers() {
    return [...new Set(this.turns.map(({ speaker, text }) => /\S/.test(text) && speaker))].filter(Boolean);
  }

  nameOf(speaker) {
    const speakers = this.draft.recording.all_speakers;
    return Object.hasOwn(speakers, speaker) ? speakers[speaker] : speaker;
  }

  hueOf(speaker) {
    return 185 + 137 * Object.keys(this.draft.recording.all_speakers).indexOf(speaker);
  }

  // The turn that holds this node.
  turnAt(node) {
    return this.#views.get(node.closest?.(".turn")?.dataset.key)?.turn;
  }

  wordAt({ target, clientX: x, clientY: y }) {
    const turn = target.matches(".text") && this.turnAt(target);
    const isHit = ({ left, right, top, bottom }) => x >= left - 3 && x <= right + 3 && y >= top - 5 && y <= bottom + 5;
    return turn && wordsOf(turn).find((word) => [...this.rangeOf(word).getClientRects()].some(isHit));
  }

  // `find` gives a turn's places to highlight, each { turn, from, to }. It is asked only of those in view.
  mark(name, find) {
    this.#marks.set(name, find);
    this.paint(name);
  }

  paint(only = null) {
    const turns = [...this.#visible].map((node) => this.turnAt(node)).filter(Boolean);
    for (const [name, find] of this.#marks) {
      if (only && name !== only) continue;
      const ranges = turns.flatMap(find).map((place) => new StaticRange(this.rangeOf(place)));
      CSS.highlights.set(name, Object.assign(new Highlight(...ranges), { priority: name === "unsure" ? 0 : 1 }));
    }
  }

  rangeOf({ turn, from, to }) {
    const [{ text }, range] = [this.#views.get(turn.key), new Range()];
    range.setStart(...pointAt(text, from));
    range.setEnd(...pointAt(text, to));
    return range;
  }

  // Scrolls only if the place is not in view. Turns get their true heights as they come near, which moves it again.
  async reveal(place) {
    this.#revealed = place;
    if (!this.#scrollTo(place)) return;
    for (let frame = 0; frame < SETTLING_FRAMES; frame++) {
      await new Promise(requestAnimationFrame);
      if (this.#revealed === place && this.#views.has(place.turn.key)) this.#scrollTo(place);
    }
  }

  #scrollTo(place) {
    const top = $("tools").getBoundingClientRect().bottom;
    const bottom = $($("media").hidden ? "player" : "media").getBoundingClientRect().top;
    const box = this.rangeOf(place).getBoundingClientRect();
    if (box.height && box.top >= top && box.bottom <= bottom - box.height) return false;
    this.#views.get(place.turn.key).node.scrollIntoView({ block: "nearest" }); // which has it laid out
    scrollBy(0, this.rangeOf(place).getBoundingClientRect().top - (2 * top + bottom) / 3);
    return true;
  }

  select(place) {
    if (this.isEditing) this.#views.get(place.turn.key).text.focus({ preventScroll: true });
    getSelection().empty();
    getSelection().addRange(this.rangeOf(place));
  }

  // The caret or the selection, if it lies within one turn.
  #selection() {
    if (!getSelection().rangeCount) return null;
    const [range, { focusNode, focusOffset }] = [getSelection().getRangeAt(0), getSelection()];
    const holder = range.commonAncestorContainer;
    const text = (holder.closest ? holder : holder.parentElement)?.closest(".text");
    const turn = text && this.turnAt(text);
    if (!turn || (this.isEditing && text !== document.activeElement)) return null;
    const [from, focus] = [
      offsetIn(text, range.startContainer, range.startOffset),
      offsetIn(text, focusNode, focusOffset),
    ];
    const to = from + `${range}`.length;
    return { text, shown: text.textContent, turn, from, to, isBackward: focus < to };
  }

  // A selection whose words have changed becomes a caret, so that typing replaces nothing unseen.
  #restore({ text, shown, turn, from, to, isBackward }, earlier) {
    if (text.isConnected && text.textContent === shown) return;
    const end = follow(earlier, this.turns, turn, to, false);
    const start = from < to ? follow(earlier, this.turns, turn, from, true) : end;
    const isIntact = start.turn === end.turn && end.turn.text.slice(start.offset, end.offset) === shown.slice(from, to);
    this.select({ turn: end.turn, from: isIntact ? start.offset : end.offset, to: end.offset });
    const { anchorNode, anchorOffset, focusNode, focusOffset } = getSelection();
    if (isBackward) getSelection().setBaseAndExtent(focusNode, focusOffset, anchorNode, anchorOffset);
  }

  #newView() {
    const [label, time] = [element("button", { className: "speaker", dir: "auto" }), element("time")];
    const text = element("p", { className: "text" });
    const node = element("div", { className: "turn" }, element("header", {}, label, time), text);
    this.#observer.observe(node);
    let shown = {};
    const update = (turn) => {
      const wanted = {
        text: turn.text,
        name: this.nameOf(turn.speaker),
        start: turn.start,
        hue: this.hueOf(turn.speaker),
        isEditing: this.isEditing,
      };
      view.turn = turn;
      if (Object.keys(wanted).every((name) => wanted[name] === shown[name])) return;
      shown = wanted;
      node.dataset.key = turn.key;
      label.style.setProperty("--hue", wanted.hue);
      set(label, { textContent: wanted.name ?? "No speaker", hidden: !turn.speaker && !this.isEditing });
      set(time, { textContent: clock(turn.start) });
      set(text, {
        textContent: turn.text,
        dir: directionOf(turn.text),
        lang: languageOf(turn) ?? this.draft.recording.language ?? "",
        contentEditable: this.isEditing ? "plaintext-only" : "inherit",
      });
      set(text, {
        role: this.isEditing ? "textbox" : null,
        ariaLabel: this.isEditing ? `Text at ${clock(turn.start)}` : null,
      });
    };
    const view = { node, text, update };
    return view;
  }
}

function gapView({ key, start, end }) {
  const length = Math.max(Math.round(end - start), 1);
  const about = element("span", {}, `${clock(start)} · Words may be missing here (${length} s)`);
  const buttons = [element("button", {}, "Listen"), element("button", { className: "type" }, "Type")];
  const node = element("div", { className: "gap" }, about, ...buttons);
  node.dataset.key = key;
  return { node, update() {} };
}

export function offsetIn(parent, node, offset) {
  const before = new Range();
  before.setStart(parent, 0);
  before.setEnd(node, offset);
  return `${before}`.length;
}

// Typing may leave several text nodes.
function pointAt(parent, offset) {
  const walker = document.createTreeWalker(parent, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); offset -= node.length) if (offset <= node.length) return [node, offset];
  return [parent, parent.childNodes.length];
}
