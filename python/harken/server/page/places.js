// Places in the text that outlast a change. One is tied to its passage, since turns are split and joined.

const CONTEXT = 32; // characters

const textOf = (parts) => parts.map(({ piece }) => piece.text).join("");
const partsOf = (turns, number) =>
  turns.flatMap((turn) => turn.parts.filter((part) => part.number === number).map((part) => ({ ...part, turn })));
const hidden = ({ piece, text }) => piece.text.length - text.length; // the space before a turn

// Where an offset in one of `turns` is in `later`, as { turn, offset }. Between two pieces it keeps to the first,
// unless it `leads` a selection.
export function follow(turns, later, turn, offset, leads) {
  const isWithin = (end, at) => (leads ? at < end : at <= end);
  const part = turn.parts.find(({ from, text }) => isWithin(from + text.length, offset)) ?? turn.parts.at(-1);
  const [before, after] = [partsOf(turns, part.number), partsOf(later, part.number)];
  const old = textOf(before.slice(0, part.index)).length + hidden(part) + offset - part.from;
  let at = moved(textOf(before), textOf(after), old, leads);
  while (after.length > 1 && !isWithin(after[0].piece.text.length, at)) at -= after.shift().piece.text.length;
  const [found] = after;
  return { turn: found.turn, offset: found.from + Math.min(Math.max(at - hidden(found), 0), found.text.length) };
}

// The place in `text` whose surroundings are most like those of `offset` in `old`.
function moved(old, text, offset, leads) {
  const fromEnd = text.length - (old.length - offset);
  const [keepsHead, keepsTail] = [text.startsWith(old.slice(0, offset)), text.endsWith(old.slice(offset))];
  if (keepsTail && (leads || !keepsHead)) return fromEnd;
  if (keepsHead) return offset;
  const likeness = (at, step) => {
    let [count, shift] = [0, step < 0 ? -1 : 0];
    for (; count < CONTEXT && old[offset + shift] && old[offset + shift] === text[at + shift]; shift += step) count++;
    return count;
  };
  let [best, bestScore] = [Math.min(offset, text.length), 0];
  for (let at = 0; at <= text.length; at++) {
    const score = likeness(at, -1) + likeness(at, 1) - Math.abs(at - offset) / (text.length + old.length);
    if (score > bestScore) [best, bestScore] = [at, score];
  }
  return best;
}
