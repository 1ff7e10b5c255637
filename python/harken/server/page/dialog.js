// Questions to the user, one at a time.

import { element } from "./dom.js";

let previous = Promise.resolve();

// Resolves to the key of the answer that was chosen, or to null. Enter in a field chooses the first.
export function ask(question, answers, options = {}) {
  return (previous = previous.then(() => show(question, answers, options)));
}

// Cancel has the focus, so that no stray key or click agrees.
export async function confirmLoss(question, explanation, agree) {
  return (await ask(question, { agree }, { explanation, isRisky: true })) !== null;
}

export async function askForText(question, agree, properties = {}, options = {}) {
  const input = element("input", {
    required: true,
    dir: "auto",
    ariaLabel: question,
    autocomplete: "off",
    ...properties,
  });
  const answer = await ask(question, { agree }, { content: [input], ...options });
  return answer && input.value.trim();
}

function show(question, answers, { explanation, content = [], isRisky, isMenu, canDecline = true }) {
  const buttons = Object.entries(answers).map(([value, label], index) =>
    element("button", { value, className: index || isMenu ? "" : "primary" }, label),
  );
  if (canDecline) buttons.push(element("button", { formNoValidate: true, autofocus: !!isRisky }, "Cancel"));
  const form = element(
    "form",
    { method: "dialog" },
    element("h2", {}, question),
    explanation && element("p", { className: "muted" }, explanation),
    ...content,
    element("div", { className: isMenu ? "answers menu" : "answers" }, ...buttons),
  );
  const dialog = element("dialog", { className: "card", ariaLabel: question }, form);
  document.body.append(dialog);
  dialog.showModal();
  form.querySelector(":scope > input")?.select();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue || null);
    };
  });
}
