// Comparing passages, and versions of one.

// What is sent to be saved. Half of a surrogate pair, which a paste can hold, would be refused.
export const editable = (pieces) =>
  pieces.map(({ text, speaker, starts_turn, gap = null }) => ({
    text: text.toWellFormed(),
    speaker,
    starts_turn,
    gap,
  }));

export const textOf = (pieces) => pieces.map(({ text }) => text).join("");

export const isIdentical = (one, other) => JSON.stringify(editable(one)) === JSON.stringify(editable(other));

// Apart from spaces, which the server tidies.
export function isSame(one, other) {
  const packed = (pieces) => pieces.map((piece) => ({ ...piece, text: piece.text.replace(/[\s\p{Cc}]/gu, "") }));
  return isIdentical(packed(one), packed(other));
}

// Whether `later` lacks a word that was typed between `before` and `own`.
export function losesWords(before, own, later) {
  const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
  const wordsIn = (pieces) => new Set(Array.from(segmenter.segment(textOf(pieces)), ({ segment }) => segment.trim()));
  const [old, text] = [wordsIn(before), textOf(later)];
  return [...wordsIn(own)].some((word) => !old.has(word) && !text.includes(word));
}

// The numbers, in runs of neighbours. Passages without text do not part them.
export function runsOf(numbers, passages) {
  const runs = [];
  for (const number of numbers.toSorted((a, b) => a - b)) {
    const last = runs.at(-1)?.at(-1);
    if (last !== undefined && passages.slice(last + 1, number).every((pieces) => !textOf(pieces)))
      runs.at(-1).push(number);
    else runs.push([number]);
  }
  return runs;
}
