// Shows conflicts, and versions that were set aside. They never take the focus, so typing cannot answer them.

import { $, button, element, set, showList, toast } from "./dom.js";
import { clock } from "./format.js";

export function setUpVersions(transcript, editor, signal) {
  const { draft } = transcript;
  const said = (passages) =>
    [...passages]
      .flatMap(([, pieces]) => pieces)
      .map(({ speaker, text }) => `${speaker ? `${transcript.nameOf(speaker)}:` : ""}${text}`)
      .join(" / ");

  // A button that was pressed by keyboard goes with its card, and the next keys would run as shortcuts.
  function returnTo(number) {
    const holds = (part) => part.number === number;
    const turn = transcript.turns.find(({ parts }) => parts.some(holds));
    const { from, text } = turn.parts.findLast(holds);
    if (document.activeElement === document.body)
      transcript.select({ turn, from: from + text.length, to: from + text.length });
  }

  function card(number, title, labels, answers) {
    const texts = labels.map(() => element("span", { dir: "auto" }));
    const quotes = labels.map((label, index) => element("p", {}, label && element("b", {}, label), texts[index]));
    const buttons = Object.entries(answers).map(([label, action]) =>
      button(
        label,
        () => {
          action();
          returnTo(number);
        },
        { onmousedown: (event) => event.preventDefault() },
      ),
    );
    const heading = element("h2", {}, `${clock(draft.passages[number][0].start)} · ${title}`);
    const content = [heading, element("div", { className: "buttons" }, ...buttons), ...quotes];
    const node = element("dialog", { open: true, className: "note", ariaLabel: title }, ...content);
    const update = ({ sides }) => sides.forEach((side, index) => set(texts[index], { textContent: said(side) }));
    return { node, update };
  }

  const conflict = ({ numbers: [first], own, theirs }) => ({
    key: first,
    sides: [own, theirs],
    create: () =>
      card(first, "This passage was also changed in another window", ["In this window: ", "In the other: "], {
        "Keep mine": () => draft.resolve(first, true),
        "Take theirs": () => draft.resolve(first, false),
      }),
  });
  const setAside = (version) => ({
    key: version.key,
    sides: [version.passages],
    create: () =>
      card(version.passages[0][0], version.reason, [""], {
        ...(version.canReturn && { "Put it back": () => draft.putBack(version) }),
        Dismiss: () => draft.dismiss(version),
      }),
  });

  function draw() {
    const fits = ({ passages }) => passages.every(([number]) => number in draft.passages);
    const items = [...draft.conflicts.map(conflict), ...draft.setAside.filter(fits).map(setAside)];
    showList($("versions"), items, "key", ({ create }) => create());
  }

  // The cards lie over the text, and must not hide the caret.
  const observer = new ResizeObserver(() => {
    const caret = editor.caret();
    if (caret) transcript.reveal({ ...caret, to: caret.from });
  });
  observer.observe($("versions"));
  transcript.addEventListener("draw", draw, { signal });
  signal.addEventListener("abort", () => {
    observer.disconnect();
    showList($("versions"), []);
    if (draft.conflicts.length)
      toast(`“${draft.recording.name}” has text that is not saved until you choose a version.`);
  });
}
