// A recording in a list, with what can be done to its job.

import { address } from "./address.js";
import { call, RECORDINGS } from "./api.js";
import { ask } from "./dialog.js";
import { $, button, element, set } from "./dom.js";
import { counted, facts, listed, state } from "./format.js";
import { choices } from "./options.js";
import { dismissAll } from "./set-aside.js";

const ACTIONS = { queued: "Cancel", running: "Cancel", failed: "Retry", cancelled: "Retry" };

let served = null;
choices.then(({ models }) => (served = models));

// Resolves to whether the user went through with it.
export async function remove({ id, name }) {
  const voices = (await call("library/voices")).data.filter(({ recording }) => recording === id);
  const voiceNames = new Intl.ListFormat("en").format(voices.map((voice) => voice.name));
  const more = voices.length
    ? ` So will the remembered ${voices.length > 1 ? "voices" : "voice"} of ${voiceNames}.`
    : "";
  const explanation = `“${name}” and its transcript will be gone for good.${more}`;
  const answers = { all: "Delete", ...(voices.length && { recording: "Delete, but keep the voice" }) };
  const answer = await ask("Delete this recording?", answers, { explanation, isRisky: true });
  if (answer) await call(`${RECORDINGS}/${id}${answer === "all" ? "" : "?keep_voices=true"}`, "DELETE");
  if (answer) dismissAll(`${RECORDINGS}/${id}`);
  return answer !== null;
}

const inOneLine = ({ gaps, notes: [first, ...rest] }) =>
  listed(gaps.length && counted(gaps.length, "gap"), first?.text, rest.length && counted(rest.length, "more note"));

export function recordingRow(recording, onChange) {
  const link = element("a", { className: "name", dir: "auto", href: address("/recording", { id: recording.id }) });
  const progress = element("progress", { ariaLabel: "Progress" });
  const [detail, trouble] = [element("p", { className: "muted" }), element("p", { className: "error" })];
  const act = button("", () =>
    call(`${RECORDINGS}/${recording.id}/${act.textContent.toLowerCase()}`, "POST").finally(onChange),
  );
  const discard = button($("bin").content.cloneNode(true), () => remove(recording).finally(onChange), {
    className: "icon",
  });
  const node = element("li", {}, element("div", { className: "about" }, link, progress, detail, trouble), act, discard);

  function update(latest) {
    const { name, status, error, model } = (recording = latest);
    const isStranded = status !== "done" && served && !Object.hasOwn(served, model);
    const warning = isStranded
      ? `This server no longer has the model ${model}. Open the recording, and choose “Transcribe again”.`
      : inOneLine(recording);
    set(link, { textContent: name });
    set(progress, { value: recording.progress, hidden: status !== "running" });
    set(detail, { textContent: listed(state(recording), facts(recording)) });
    set(trouble, {
      textContent: error?.replace(`${name}: `, "") ?? warning,
      className: error ? "error" : "warning",
    });
    set(act, {
      textContent: ACTIONS[status] ?? "",
      hidden: ACTIONS[status] !== "Cancel" && (!!isStranded || !recording.is_worth_retrying),
    });
    set(discard, { ariaLabel: `Delete ${name}` });
  }
  return { node, update };
}
