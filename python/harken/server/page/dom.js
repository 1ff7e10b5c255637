// Elements are built from nodes and never from markup, so names and transcripts stay text.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

let toastTimer;

export function toast(message) {
  Object.assign($("toast"), { textContent: message, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), 6000);
}

// Resolves to null if declined, or else to the answer. `input` holds the properties of its field.
export function ask(question, { explanation = "", agree, input, canDecline = true }) {
  $("question").textContent = question;
  Object.assign($("explanation"), { textContent: explanation, hidden: !explanation });
  $("agree").textContent = agree;
  $("decline").hidden = !canDecline;
  Object.assign($("answer"), { type: "text", value: "", hidden: !input, required: !!input }, input);
  const dialog = $("dialog");
  dialog.returnValue = "";
  dialog.showModal();
  $("answer").select();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue === "yes" ? $("answer").value : null);
  });
}
