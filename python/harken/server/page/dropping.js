// Takes the files and folders that the user drops or chooses.

import { $, toast } from "./dom.js";
import { choices, fieldsShown, valuesOf } from "./options.js";
import { upload } from "./uploads.js";

async function add(files) {
  const signingIn = document.querySelector(".signed-out > dialog p");
  if (signingIn) signingIn.textContent = "Sign in, and what you dropped will be added.";
  await fieldsShown; // which have the remembered options
  if ($("filters").contains(document.activeElement)) $("library").focus(); // or the field would keep its filter
  location.hash = "#/"; // where the new jobs will be
  scrollTo(0, 0);
  for (const file of files) upload(file, valuesOf());
}

async function* recordingsIn(folder) {
  const [reader, { extensions }] = [folder.createReader(), await choices];
  for (let entries; (entries = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    for (const entry of entries.filter(({ name }) => !name.startsWith("."))) {
      if (entry.isDirectory) yield* recordingsIn(entry);
      else if (extensions.some((ending) => entry.name.toLowerCase().endsWith(ending))) {
        yield new Promise((...ends) => entry.file(...ends));
      }
    }
  }
}

$("choose").onclick = () => $("files").click();
$("files").onchange = ({ target }) => {
  add([...target.files]);
  target.value = "";
};

addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", async (event) => {
  // The items can be read only during the event.
  const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
  const dropped = items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  if (!dropped.length) return;
  event.preventDefault();
  document.body.classList.remove("dragging");
  for (const [entry, file] of dropped) {
    const files = entry?.isDirectory ? await Array.fromAsync(recordingsIn(entry)) : [file];
    if (!files.length) toast(`“${entry.name}” holds no audio or video files.`);
    add(files.sort((a, b) => a.name.localeCompare(b.name)));
  }
});
