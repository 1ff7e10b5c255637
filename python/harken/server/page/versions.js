// Shows conflicts, and versions that were set aside. They never take the focus, so typing cannot answer them.

import { $, button, element, set, showList } from "./dom.js";

export function setUpVersions(transcript, signal) {
  const { draft } = transcript;
  const said = (pieces) =>
    pieces.map(({ speaker, text }) => `${speaker ? `${transcript.nameOf(speaker)}:` : ""}${text}`).join(" / ");

  function card(title, labels, answers) {
    const texts = labels.map(() => element("span", { dir: "auto" }));
    const quotes = labels.map((label, index) => element("p", {}, label && element("b", {}, label), texts[index]));
    const buttons = Object.entries(answers).map(([label, action]) =>
      button(label, action, { onmousedown: (event) => event.preventDefault() }),
    );
    const content = [element("h2", {}, title), element("div", { className: "buttons" }, ...buttons), ...quotes];
    const node = element("dialog", { open: true, className: "note", ariaLabel: title }, ...content);
    const update = ({ sides }) => sides.forEach((pieces, index) => set(texts[index], { textContent: said(pieces) }));
    return { node, update };
  }

  const conflict = ([number, theirs]) => ({
    key: number,
    sides: [draft.passages[number], theirs],
    create: () =>
      card("This passage was also changed in another window", ["In this window: ", "In the other: "], {
        "Keep mine": () => draft.resolve(number, true),
        "Take theirs": () => draft.resolve(number, false),
      }),
  });
  const setAside = (version) => ({
    key: version.id,
    sides: [version.pieces],
    create: () =>
      card(version.reason, [""], {
        "Put it back": () => draft.putBack(version),
        Dismiss: () => draft.dismiss(version),
      }),
  });

  function draw() {
    const items = [...[...draft.conflicts].map(conflict), ...draft.setAside.toReversed().map(setAside)];
    showList(
      $("versions"),
      items,
      ({ key }) => key,
      ({ create }) => create(),
    );
  }

  transcript.addEventListener("draw", draw, { signal });
  signal.addEventListener("abort", () => showList($("versions"), []));
}
