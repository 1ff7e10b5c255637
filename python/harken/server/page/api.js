// The server's routes, and signing in when it asks for a key.

import { ask } from "./dom.js";

export const RECORDINGS = "library/recordings";

let signingIn = null;

async function signIn() {
  let explanation = "This server needs its API key.";
  for (;;) {
    const input = { type: "password" };
    const key = await ask("Sign in", { explanation, agree: "Sign in", input, canDecline: false });
    if (key === null) continue;
    const headers = { Authorization: `Bearer ${key.trim()}` };
    const response = await fetch("library/session", { method: "POST", headers }).catch(() => null);
    if (response?.ok) return;
    explanation = "That key was not accepted.";
  }
}

export async function call(path, method = "GET", content = undefined) {
  const headers = content && { "Content-Type": "application/json" };
  const response = await fetch(path, { method, headers, body: JSON.stringify(content) });
  if (response.status === 401) {
    await (signingIn ??= signIn().finally(() => (signingIn = null)));
    return call(path, method, content);
  }
  const body = response.status === 204 ? null : await response.json();
  if (!response.ok) throw new Error(body.error.message);
  return body;
}

// fetch cannot report an upload's progress.
export function submit(form, onProgress) {
  return new Promise((resolve, reject) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    request.open("POST", RECORDINGS);
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onerror = () => reject(new Error("The upload was broken off."));
    request.onload = () => {
      if (request.status < 300) resolve();
      else reject(new Error(request.response?.error?.message ?? request.statusText));
    };
    request.send(form);
  });
}

// Resolves to whether the user went through with it.
export async function remove({ id, name }) {
  const explanation = `“${name}” and its transcript will be gone for good.`;
  if ((await ask("Delete this recording?", { explanation, agree: "Delete" })) === null) return false;
  await call(`${RECORDINGS}/${id}`, "DELETE");
  return true;
}
