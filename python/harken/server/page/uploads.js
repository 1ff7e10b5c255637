// Files that are dropped, chosen or recorded, on their way to the queue one at a time.

import { submit, withRetries } from "./api.js";
import { confirmLoss } from "./dialog.js";
import { $, button, download, element, set } from "./dom.js";
import { valuesOf } from "./options.js";
import { offerTracks } from "./tracks.js";

const UNFIT_FILE = ["invalid_audio", "audio_too_long", "file_too_large", "too_large"];
const UNFIT_OPTIONS = [400, 404];

let previous = Promise.resolve();

export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

// Resolves once the server has the file, or the user has given it up. A recording exists nowhere else, and comes
// with `isKept`, a promise of whether the browser has stored all of it.
export function upload(file, fields, { key = newKey(), isKept = null } = {}) {
  const isRecording = isKept !== null;
  let [waiting, isWaiting] = [isRecording ? "Keep this page open until it is saved" : "Waiting to upload", false];
  let takesNewOptions = false;
  const [stopping, finished] = [new AbortController(), Promise.withResolvers()];

  async function send() {
    const form = new FormData();
    for (const [name, value] of Object.entries({ ...fields, file })) form.append(name, value);
    const onProgress = (share) => show("Uploading", share);
    try {
      const attempt = () => submit(form, key, onProgress, stopping.signal).finally(showWaiting);
      const job = await withRetries(attempt, stopping.signal);
      finished.resolve();
      dispatchEvent(new Event("uploaded"));
      if (!isRecording) offerTracks(job, fields).catch(() => {}); // the transcript's notes tell of them too
    } catch (error) {
      const text = error.message.replace(new RegExp(`^.{${file.name.length}}: `, "s"), "");
      takesNewOptions = UNFIT_OPTIONS.includes(error.status);
      show(text, null, isRecording || !UNFIT_FILE.includes(error.code));
    }
  }

  function show(text, share, canRetry) {
    isWaiting = text === waiting;
    row.show(text, share, canRetry);
  }

  const showWaiting = () => show(waiting, 0);

  function enqueue() {
    if (takesNewOptions) fields = valuesOf();
    showWaiting();
    previous = previous.then(send);
  }

  async function cancel() {
    const explanation = "It has not reached the server, so it will be gone for good.";
    if (isRecording && !(await confirmLoss("Discard this recording?", explanation, "Discard"))) return;
    stopping.abort();
    finished.resolve();
  }

  const save = isRecording && (() => download(URL.createObjectURL(file), file.name));
  const row = addRow(file.name, { retry: enqueue, cancel, save });
  row.node.classList.toggle("only-copy", isRecording);
  isKept?.then((isWhole) => {
    if (!isWhole) return;
    row.node.classList.replace("only-copy", "kept");
    waiting = "Kept in this browser until the server has it";
    if (isWaiting) showWaiting();
  });
  enqueue();
  return finished.promise.then(() => row.node.remove());
}

function addRow(name, actions) {
  const [progress, detail] = [element("progress", { ariaLabel: "Progress" }), element("p")];
  const [retry, cancel] = [button("Retry", actions.retry), button("Cancel", actions.cancel)];
  const about = element(
    "div",
    { className: "about" },
    element("span", { className: "name", dir: "auto" }, name),
    progress,
    detail,
  );
  const node = element("li", {}, about, actions.save && button("Download", actions.save), retry, cancel);
  $("uploads").append(node);

  // Without a share, it has failed.
  function show(text, share, canRetry) {
    const hasFailed = share === null;
    set(detail, { textContent: text, className: hasFailed ? "error" : "muted" });
    set(progress, { value: share ?? 0, hidden: hasFailed });
    set(cancel, { textContent: hasFailed || actions.save ? "Discard" : "Cancel" });
    retry.hidden = !canRetry;
  }
  return { node, show };
}

addEventListener("beforeunload", (event) => {
  if ($("uploads").querySelector(".only-copy, li:not(.kept) progress:not([hidden])")) event.preventDefault();
});
