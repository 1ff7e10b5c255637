// A recording's menus: its exports, and what can be done to it as a whole.

import { address } from "./address.js";
import { call } from "./api.js";
import { ask, askForText } from "./dialog.js";
import { $, button, download, element, toast } from "./dom.js";
import { addFields, valuesOf } from "./options.js";
import { remove } from "./rows.js";

const FORMATS = {
  docx: "Word",
  md: "Markdown",
  txt: "Text",
  srt: "Subtitles",
  vtt: "Web subtitles",
  ass: "Highlighted words",
  tsv: "Table",
  rttm: "Speaker turns",
  json: "Everything",
};

export function setUpMenus(draft, path) {
  async function save(query) {
    await draft.sync();
    if (draft.fault) throw draft.fault;
    download(`${path}/${query}`);
  }

  function exporter([format, label]) {
    const action = () => {
      const layout = [...new FormData($("layout"))].filter(([, value]) => value);
      return save(`transcript?${new URLSearchParams([["format", format], ...layout])}`);
    };
    const node = button(label, action);
    node.append(element("span", { className: "muted" }, `.${format}`));
    return node;
  }

  const hasSpeakers = Object.keys(draft.recording.speakers).length > 0;
  $("formats").replaceChildren(
    ...Object.entries(FORMATS)
      .filter(([format]) => hasSpeakers || format !== "rttm")
      .map(exporter),
  );
  $("download").onclick = async () => {
    await call(path);
    download(`${path}/audio`, draft.recording.name);
  };
  $("rename").onclick = async () => {
    const name = await askForText("Rename this recording", "Rename", { value: draft.recording.name, maxLength: 255 });
    if (name) await draft.rename({ name });
  };
  $("restore").onclick = async () => {
    await draft.restoreOriginal();
    toast("The text is as the model wrote it. Undo brings your corrections back.");
  };
  $("again").onclick = async () => {
    const fields = await addFields(element("div", { className: "fields" }));
    const explanation = "The result is a new recording in the library, and this one stays as it is.";
    if (!(await ask("Transcribe again", { agree: "Transcribe" }, { explanation, content: [fields] }))) return;
    const { id } = await call(`${path}/again`, "POST", new URLSearchParams(valuesOf(fields)));
    location.hash = address("/recording", { id });
  };
  $("delete").onclick = async () => {
    if (await remove(draft.recording)) location.hash = "#/";
  };
}
