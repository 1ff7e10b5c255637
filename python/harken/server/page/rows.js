// A row in a list of recordings or uploads.

import { $, element } from "./dom.js";

export function row({ name, href, detail, error, progress }, ...buttons) {
  const about = element(
    "div",
    { className: "about" },
    element(href ? "a" : "span", { className: "name", title: name, ...(href && { href }) }, name),
    progress !== undefined && element("progress", { value: progress, ariaLabel: "Progress" }),
    element("p", { className: error ? "error" : "muted" }, error?.replace(`${name}: `, "") ?? detail),
  );
  return element("li", {}, about, ...buttons);
}

export const button = (label, onclick) => element("button", { onclick }, label);

export function deleteButton(name, onclick) {
  const icon = $("delete").firstChild.cloneNode(true);
  return element("button", { className: "icon", ariaLabel: `Delete ${name}`, onclick }, icon);
}
