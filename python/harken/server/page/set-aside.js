// Versions of a recording's passages that are no longer in its text. They stay in the browser until they are dismissed.

import { isSame } from "./passages.js";

const unstored = new Map(); // what the browser had no room for, by key

const keysOf = (path) => [...Object.keys(localStorage), ...unstored.keys()].filter((key) => key.startsWith(`${path} `));

// Newest first. Each is { key, passages, reason, canReturn }, where `passages` has pairs of a number and pieces.
export const versionsOf = (path) =>
  keysOf(path)
    .sort()
    .reverse()
    .map((key) => ({ key, ...(unstored.get(key) ?? JSON.parse(localStorage.getItem(key))) }))
    .filter(({ passages }) => passages);

export function putAside(path, passages, reason, canReturn = true) {
  const holds = (version, [number, pieces]) => version.passages.some(([n, own]) => n === number && isSame(own, pieces));
  if (versionsOf(path).some((version) => [...passages].every((passage) => holds(version, passage)))) return;
  const [key, version] = [`${path} ${Date.now()} ${Math.random()}`, { passages: [...passages], reason, canReturn }];
  try {
    localStorage.setItem(key, JSON.stringify(version));
  } catch {
    unstored.set(key, version);
  }
}

export function dismiss(key) {
  unstored.delete(key);
  localStorage.removeItem(key);
}

export const dismissAll = (path) => keysOf(path).forEach(dismiss);

addEventListener("beforeunload", (event) => unstored.size && event.preventDefault());
