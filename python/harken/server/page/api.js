// The server's routes, waiting for it when it is down, and signing in when it asks for a key.

import { askForText } from "./dialog.js";
import { $, sleep } from "./dom.js";

export const RECORDINGS = "library/recordings";

const OUTAGES = [502, 503, 504];
const RETRY_INTERVAL = 1500;

export class Offline extends Error {
  message = "The server is not answering.";
}

function refusal(status, body) {
  const { message = `the server answered ${status}`, code } = body?.error ?? {};
  return Object.assign(new Error(`${message[0].toUpperCase()}${message.slice(1)}.`), { status, code, cause: message });
}

export const isUp = () =>
  fetch("health")
    .then((response) => response.json())
    .then(
      ({ status }) => status === "ok",
      () => false,
    );

let outage = null;

// Shows that the server is down, and resolves once it is back.
export function recovery() {
  return (outage ??= (async () => {
    $("offline").hidden = false;
    do await sleep(RETRY_INTERVAL);
    while (!(await isUp()));
    $("offline").hidden = true;
    outage = null;
  })());
}

async function request(path, options) {
  try {
    const response = await fetch(path, options);
    const body = response.status === 204 ? null : await response.json(); // what is not JSON is a proxy's
    if (!OUTAGES.includes(response.status)) return [response.status, body];
  } catch {}
  recovery();
  throw new Offline();
}

let [signingIn, signIns] = [null, 0];

async function askForKey() {
  let explanation = "This server needs its API key.";
  for (let key = ""; ; ) {
    const input = { type: "password", value: key, ariaLabel: "API key", pattern: "\\s*[!-~]+\\s*" };
    key = await askForText("Sign in", "Sign in", input, { explanation, canDecline: false });
    if (!key) continue;
    try {
      const [status] = await request("library/session", {
        method: "POST",
        headers: { Authorization: `Bearer ${key}` },
      });
      if (status < 300) return;
      explanation = "That key was not accepted.";
    } catch (error) {
      explanation = `${error.message} Try again in a moment.`;
    }
  }
}

// The page is hidden, and not reloaded, so that what is unsaved is still there afterwards.
async function hideUntilSignedIn() {
  document.body.classList.add("signed-out");
  document.title = "Harken";
  $("media").pause();
  for (const dialog of document.querySelectorAll("body > dialog")) dialog.close();
  await askForKey();
  signIns++;
  document.body.classList.remove("signed-out");
}

const signIn = () => (signingIn ??= hideUntilSignedIn().finally(() => (signingIn = null)));

// A refusal may be of a request that was sent before the user signed in.
const signInAfter = async (session) => session === signIns && signIn();

// Reloading drops the text from memory too. Whatever would be lost by that objects to the event.
function leave() {
  if (dispatchEvent(new Event("beforeunload", { cancelable: true }))) return location.reload();
  if (!$("live").hidden) $("stop").click(); // the take is uploaded after the next sign-in
  signIn();
}

const otherTabs = Object.assign(new BroadcastChannel("signed-out"), { onmessage: leave });

export async function signOut() {
  await call("library/session", "DELETE");
  otherTabs.postMessage(null);
  leave();
}

export async function call(path, method = "GET", content = undefined) {
  const isJson = content && !(content instanceof URLSearchParams);
  const headers = isJson ? { "Content-Type": "application/json" } : {};
  const session = signIns;
  const [status, body] = await request(path, { method, headers, body: isJson ? JSON.stringify(content) : content });
  if (status === 401) return signInAfter(session).then(() => call(path, method, content));
  if (status >= 400) throw refusal(status, body);
  return body;
}

// Tries again after each outage, unless the signal has said to stop.
export async function withRetries(action, signal) {
  for (;;) {
    try {
      const result = await action();
      signal?.throwIfAborted();
      return result;
    } catch (error) {
      if (!(error instanceof Offline)) throw error;
      await recovery();
      signal?.throwIfAborted();
    }
  }
}

// fetch cannot report an upload's progress. With the same key, sending again never makes a second job.
export async function submit(form, key, onProgress, signal) {
  signal.throwIfAborted();
  const sending = Object.assign(new XMLHttpRequest(), { responseType: "json" });
  const session = signIns;
  sending.open("POST", RECORDINGS);
  sending.setRequestHeader("Idempotency-Key", key);
  sending.upload.onprogress = (event) => onProgress(event.loaded / event.total);
  signal.onabort = () => sending.abort();
  await new Promise((resolve) => {
    sending.onloadend = resolve;
    sending.send(form);
  });
  signal.throwIfAborted();
  const { status, response } = sending;
  if (status === 401) return signInAfter(session).then(() => submit(form, key, onProgress, signal));
  if (OUTAGES.includes(status) || (!status && !(await isUp()))) throw new Offline();
  if (!status) throw new Error("The upload was broken off. The file may be too large, or may have been moved.");
  if (!response?.id) throw refusal(status, response);
  return response;
}
