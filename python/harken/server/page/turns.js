// A transcript's turns, and edits to them. docs/library.md explains passages and pieces.
//
// Nothing here changes a passage. An edit is a Map from passages' numbers to their new pieces.

import { UNSPACED } from "./unspaced.js";

const OPENING = 12; // characters
const ENDS_WITHIN_WORD = new RegExp(`[^\\s${UNSPACED}]$`, "u");
const REST_OF_WORD = new RegExp(`^[^\\s${UNSPACED}]+`, "u");
// Of the scripts without spaces, these have none between sentences either.
const ENDS_UNSPACED = /[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}！？，]$/u;

// A turn's text lacks the space with which its first piece begins. Each part is a piece, and where it is.
export function turnsOf(passages) {
  const turns = [];
  passages.forEach((pieces, number) =>
    pieces.forEach((piece, index) => {
      let [turn, text] = [turns.at(-1), piece.text];
      if (!turn || piece.starts_turn || piece.speaker !== turn.speaker) {
        turns.push(
          (turn = { key: `${number}.${index}`, speaker: piece.speaker, start: piece.start, text: "", parts: [] }),
        );
        text = text.replace(/^ /, "");
      }
      turn.parts.push({ number, index, piece, from: turn.text.length, text });
      turn.text += text;
    }),
  );
  return turns;
}

// That of most of its text, since a turn is one element.
export function languageOf({ parts }) {
  const lengths = new Map();
  for (const { piece, text } of parts) lengths.set(piece.language, (lengths.get(piece.language) ?? 0) + text.length);
  return [...lengths].reduce((most, each) => (each[1] > most[1] ? each : most))[0];
}

// Each word's place in the text, with its time. One that was just typed has none until it is saved.
export function wordsOf(turn) {
  return (turn.words ??= turn.parts.flatMap(({ piece, from, text }) => {
    let next = 0;
    return piece.words.flatMap(([word, start, , probability]) => {
      const at = text.indexOf(word.trim(), next);
      if (at < 0) return [];
      next = at + word.trim().length;
      return { turn, from: from + at, to: from + next, start, probability };
    });
  }));
}

// `ranges` are in order, and each is { from, to }.
export function replaced(passages, turn, ranges, inserted, edit = new Map()) {
  const texts = turn.parts.map(({ text }) => text);
  for (const { from, to } of ranges.toReversed()) {
    const shares = sharesOf(turn.parts, from, to, inserted);
    turn.parts.forEach((part, index) => {
      const [first, last] = [from, to].map((offset) => Math.min(Math.max(offset - part.from, 0), part.text.length));
      texts[index] = texts[index].slice(0, first) + (shares.get(index) ?? "") + texts[index].slice(last);
    });
  }
  keepWordsWhole(texts);
  turn.parts.forEach((part, index) => {
    const space = part.piece.text.slice(0, part.piece.text.length - part.text.length);
    if (texts[index] !== part.text) change(passages, edit, part, { text: space + texts[index] });
  });
  return edit;
}

export function reassigned(passages, turn, speaker, starts_turn = turn.parts[0].piece.starts_turn) {
  const edit = new Map();
  turn.parts.forEach((part, index) => change(passages, edit, part, { speaker, starts_turn: !index && starts_turn }));
  return edit;
}

// Null unless there is text on both sides. A word is never cut.
export function split(passages, turn, offset) {
  while (ENDS_WITHIN_WORD.test(turn.text.slice(0, offset)) && REST_OF_WORD.test(turn.text.slice(offset))) offset--;
  offset = turn.text.slice(0, offset).trimEnd().length;
  if (!offset || !turn.text.slice(offset).trim()) return null;
  const part = turn.parts.find(({ from, text }) => offset < from + text.length);
  const { number, index, piece } = part;
  const cut = piece.text.length - (part.from + part.text.length - offset);
  const start = wordsOf(turn).find(({ from }) => from >= offset)?.start ?? piece.start;
  const [before, after] = [
    piece.words.filter((word) => word[1] < start),
    piece.words.filter((word) => word[1] >= start),
  ];
  const first = cut ? [{ ...piece, text: piece.text.slice(0, cut), words: before }] : [];
  const second = { ...piece, text: piece.text.slice(cut), words: after, start, starts_turn: true };
  return new Map([[number, passages[number].toSpliced(index, 1, ...first, second)]]);
}

// A passage that was split, and is now one speaker's again, is one piece again.
export function joined(passages, before, turn) {
  const edit = reassigned(passages, turn, before.speaker, false);
  const { number, index, piece } = turn.parts[0];
  if (ENDS_UNSPACED.test(before.text)) change(passages, edit, turn.parts[0], { text: piece.text.trimStart() });
  const [first, second] = edit.get(number).slice(index - 1);
  if (index && `${first.gap ?? ""}` === `${second.gap ?? ""}`) {
    const whole = { ...first, text: first.text + second.text, words: [...first.words, ...second.words] };
    edit.set(number, edit.get(number).toSpliced(index - 1, 2, whole));
  }
  return edit;
}

// Adds an empty turn for a gap's words to the passage before it, or else to the first.
export function withGapPiece(passages, { start, end, channel }) {
  const isEarlier = (piece) => piece.start <= start;
  const number = Math.max(
    passages.findLastIndex((pieces) => pieces.some(isEarlier)),
    0,
  );
  const index = passages[number].findLastIndex(isEarlier) + 1;
  const beside = passages[number][Math.max(index - 1, 0)];
  const speaker = channel === null ? beside.speaker : `SPEAKER_${`${channel}`.padStart(2, "0")}`;
  const piece = { text: "", speaker, starts_turn: true, gap: [start, end], start, end: start, words: [] };
  return new Map([[number, passages[number].toSpliced(index, 0, piece)]]);
}

// New text goes to the piece in which it begins, or between two to the first. If it replaces several, as a pasted
// paragraph does, each piece whose opening words are still there takes over from them.
function sharesOf(parts, from, to, inserted) {
  let owner = parts.findIndex((part) => from + (to > from) <= part.from + part.text.length);
  const shares = new Map([[owner, inserted]]);
  for (let index = owner + 1; parts[index]?.from < to; index++) {
    const [text, opening] = [shares.get(owner), parts[index].text.slice(0, OPENING)];
    const at = opening ? text.indexOf(opening, 1) : -1;
    if (at < 0) continue;
    shares.set(owner, text.slice(0, at)).set(index, text.slice(at));
    owner = index;
  }
  return shares;
}

function change(passages, edit, { number, index }, changes) {
  const pieces = edit.get(number) ?? passages[number];
  edit.set(number, pieces.with(index, { ...pieces[index], ...changes }));
}

// Each piece is saved as whole words with a space before each, so the text between two may have to move.
function keepWordsWhole(texts) {
  for (let index = 1, last = 0; index < texts.length; index++) {
    const spaces = /^\S/.test(texts[index]) ? texts[last].match(/\s*$/)[0] : "";
    const rest = (ENDS_WITHIN_WORD.test(texts[last]) && texts[index].match(REST_OF_WORD)?.[0]) || "";
    texts[last] = texts[last].slice(0, texts[last].length - spaces.length) + rest;
    texts[index] = spaces + texts[index].slice(rest.length);
    if (texts[index]) last = index;
  }
}
