// Choosing among a file's audio tracks.

import { call, RECORDINGS } from "./api.js";
import { $, button, element } from "./dom.js";
import { languageName, listed } from "./format.js";

// Null unless there is a choice. It shows what the recording's own job reads.
export async function trackField(id) {
  const { data } = await call(`${RECORDINGS}/${id}/tracks`);
  if (data.length < 2) return null;
  const label = ({ number, language }) => listed(`Track ${number}`, language !== "und" && languageName(language));
  const options = [...data.map((track) => new Option(label(track), track.number)), new Option("All together", "all")];
  const select = element("select", { name: "track" }, ...options);
  const read = data.filter(({ is_read }) => is_read);
  select.value = read.length > 1 ? "all" : read[0].number;
  return element("label", {}, element("span", {}, "Audio track"), select);
}

// Only the server can tell a file's tracks. So its job has begun, with the main one, and does not wait for an answer.
export async function offerTracks({ id, name }, fields) {
  const field = await trackField(id);
  if (!field) return;
  const [path, select] = [`${RECORDINGS}/${id}`, field.querySelector("select")];
  const main = select.value;

  async function choose() {
    if (select.value !== main) {
      agree.disabled = true;
      const form = new URLSearchParams({ ...fields, track: select.value });
      await call(`${path}/again`, "POST", form).finally(() => (agree.disabled = false));
    }
    row.remove();
    // A finished transcript stays, since someone may have worked on it.
    if (select.value !== main && (await call(path)).status !== "done") await call(path, "DELETE");
    dispatchEvent(new Event("uploaded"));
  }

  const about = element(
    "div",
    { className: "about" },
    element("span", { className: "name", dir: "auto" }, name),
    element("p", { className: "warning" }, "It has several audio tracks. Is this the one to transcribe?"),
  );
  const agree = button("Use this track", choose);
  const row = element("li", {}, about, element("div", { className: "fields" }, field), agree);
  $("uploads").append(row);
}
