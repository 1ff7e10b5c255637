// The voices that the server remembers.

import { call, withRetries } from "./api.js";
import { confirmLoss } from "./dialog.js";
import { $, button, element } from "./dom.js";
import { date } from "./format.js";

export async function showVoices(parameters, signal) {
  const { data } = await withRetries(() => call("library/voices"), signal);
  $("no-voices").hidden = data.length > 0;
  $("voice-list").replaceChildren(...data.map(row));

  function row({ id, name, created }) {
    async function forget() {
      if (!(await confirmLoss(`Forget the voice of ${name}?`, "Existing transcripts keep the name.", "Forget"))) return;
      await call(`library/voices/${id}`, "DELETE");
      await showVoices(parameters, signal);
    }
    const lines = [element("span", { className: "name" }, name), element("p", { className: "muted" }, date(created))];
    return element(
      "li",
      {},
      element("div", { className: "about" }, ...lines),
      button("Forget", forget, { ariaLabel: `Forget ${name}` }),
    );
  }
}
