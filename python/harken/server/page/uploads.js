// Files that are dropped, chosen or recorded, on their way to the queue one at a time.

import { call, submit } from "./api.js";
import { $, element } from "./dom.js";
import { refresh } from "./library.js";
import { button, deleteButton, row } from "./rows.js";

let previous = Promise.resolve();

export async function offerModels() {
  const { data } = await call("v1/models");
  $("options").model.append(...data.map(({ id }) => element("option", { value: id }, id)));
}

export function upload(file) {
  const { name } = file;
  const form = new FormData($("options"));
  form.append("file", file);
  const waiting = row({ name, detail: "Uploading", progress: 0 });
  $("uploads").append(waiting);
  previous = previous.then(async () => {
    try {
      await submit(form, (share) => (waiting.querySelector("progress").value = share));
      waiting.remove();
      refresh();
    } catch (error) {
      waiting.replaceWith(refused(file, error.message));
    }
  });
}

// The row keeps the file, which for a microphone's recording exists nowhere else.
function refused(file, error) {
  const retry = () => {
    node.remove();
    upload(file);
  };
  const discard = deleteButton(file.name, () => node.remove());
  const node = row({ name: file.name, error }, button("Retry", retry), discard);
  return node;
}

$("choose").onclick = () => $("files").click();
$("files").onchange = ({ target }) => {
  [...target.files].forEach(upload);
  target.value = "";
};
$("options").onsubmit = (event) => event.preventDefault();

addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  document.body.classList.remove("dragging");
  location.hash = "#/";
  [...event.dataTransfer.files].forEach(upload);
});
addEventListener("beforeunload", (event) => {
  if ($("uploads").querySelector("progress") || !$("live").hidden) event.preventDefault();
});
