// A transcript as paragraphs. One gets an element for each word only when it comes into view.

import { element } from "./dom.js";
import { clock } from "./format.js";

const PARAGRAPH_PAUSE = 2; // seconds
const PARAGRAPH_LENGTH = 360; // characters, after which the next full stop ends it
const SENTENCE_END = /[.!?。！？]\W*$/;
const CLOCK_ROUNDING = 0.005; // a player may land just short of where it was sent
const EDGE = 90; // pixels that the header and the player cover

export class Transcript {
  #paragraphs;
  #current = null;
  #hues = new Map();
  #actions;

  constructor(container, segments, actions) {
    this.#actions = actions;
    this.#paragraphs = paragraphsOf(segments);
    const byNode = new Map(this.#paragraphs.map((paragraph) => [this.#draw(paragraph), paragraph]));
    container.classList.toggle("with-speakers", this.#hues.size > 0);
    container.replaceChildren(...byNode.keys());
    const observer = new IntersectionObserver((entries) => {
      for (const entry of entries) if (entry.isIntersecting) this.#words(byNode.get(entry.target));
    });
    for (const node of byNode.keys()) observer.observe(node);
    actions.signal.addEventListener("abort", () => observer.disconnect());
  }

  // Marks the word at this time. The page scrolls along unless the reader has scrolled away.
  follow(time, hasJumped) {
    const hasBegun = ({ start }) => start <= time + CLOCK_ROUNDING;
    const paragraph = this.#paragraphs.findLast(hasBegun);
    const word = paragraph ? this.#words(paragraph)[paragraph.words.findLastIndex(hasBegun)] : null;
    if (word === this.#current && !hasJumped) return;
    const isFollowing = hasJumped || (this.#current && isInView(this.#current, 0));
    this.#current?.classList.remove("current");
    this.#current = word;
    word?.classList.add("current");
    if (word && isFollowing && !isInView(word, EDGE)) word.scrollIntoView({ block: "center" });
  }

  rename(from, to) {
    for (const { label } of this.#paragraphs) if (label.textContent === from) label.textContent = to;
  }

  #draw(paragraph) {
    const { start, speaker, text } = paragraph;
    if (speaker) {
      if (!this.#hues.has(speaker)) this.#hues.set(speaker, 185 + 137 * this.#hues.size);
      const onclick = ({ target }) => this.#actions.rename(target.textContent);
      paragraph.label = element("button", { className: "speaker", title: "Rename", onclick }, speaker);
      paragraph.label.style.setProperty("--hue", this.#hues.get(speaker));
    }
    const time = element("button", { onclick: () => this.#actions.seek(start) }, clock(start));
    const header = element("header", {}, paragraph.label, time);
    paragraph.body = element("p", { dir: "auto" }, text);
    return element("div", { className: "paragraph" }, header, paragraph.body);
  }

  #words(paragraph) {
    if (paragraph.spans) return paragraph.spans;
    paragraph.body.replaceChildren();
    paragraph.spans = paragraph.words.map(({ word, start }) => {
      const onclick = () => this.#actions.seek(start);
      const span = element("span", { className: "word", onclick }, word.trimStart());
      paragraph.body.append(word.startsWith(" ") ? " " : "", span);
      return span;
    });
    return paragraph.spans;
  }
}

function paragraphsOf(segments) {
  const paragraphs = [];
  for (const { start, end, text, words, speaker } of segments) {
    let last = paragraphs.at(-1);
    const room = last && PARAGRAPH_LENGTH * (SENTENCE_END.test(last.text) ? 1 : 2);
    if (!last || last.speaker !== speaker || start - last.end > PARAGRAPH_PAUSE || last.text.length > room) {
      paragraphs.push((last = { start, speaker, text: "", words: [] }));
    }
    last.end = end;
    last.text += text;
    last.words.push(...words);
  }
  return paragraphs;
}

function isInView(node, margin) {
  const { top, bottom } = node.getBoundingClientRect();
  return top >= margin && bottom <= innerHeight - margin;
}
