// A recording's menus: its exports, and what can be done to it as a whole.

import { address } from "./address.js";
import { call } from "./api.js";
import { ask, askForText, confirmLoss } from "./dialog.js";
import { $, button, download, element } from "./dom.js";
import { addFields, valuesOf } from "./options.js";
import { remove } from "./rows.js";
import { trackField } from "./tracks.js";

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
    await draft.save();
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

  const hasSpeakers = Object.keys(draft.recording.all_speakers).length > 0;
  $("formats").replaceChildren(
    ...Object.entries(FORMATS)
      .filter(([format]) => hasSpeakers || format !== "rttm")
      .map(exporter),
  );
  setUpFileMenu(() => draft.recording, path);
  $("rename").onclick = async () => {
    const name = await askForText("Rename this recording", "Rename", { value: draft.recording.name, maxLength: 255 });
    if (name) await draft.rename({ name });
  };
  $("restore").onclick = async () => {
    const explanation = "All corrections are removed. Undo brings them back only until you leave this recording.";
    if (await confirmLoss("Restore the model's text?", explanation, "Restore")) await draft.restoreOriginal();
  };
}

// What needs no transcript, and so serves a job that has failed too.
export function setUpFileMenu(recording, path) {
  $("download").onclick = async () => {
    await call(path);
    download(`${path}/audio`);
  };
  $("again").onclick = async () => {
    const fields = await addFields(element("div", { className: "fields" }));
    fields.append((await trackField(recording().id)) ?? "");
    const explanation = "The result is a new recording in the library, and this one stays as it is.";
    if (!(await ask("Transcribe again", { agree: "Transcribe" }, { explanation, content: [fields] }))) return;
    const { id } = await call(`${path}/again`, "POST", new URLSearchParams(valuesOf(fields)));
    location.hash = address("/recording", { id });
  };
  $("delete").onclick = async () => {
    if (await remove(recording())) location.hash = "#/";
  };
}
