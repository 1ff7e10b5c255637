// Shows the view that the address names.

import { current, debounced } from "./address.js";
import { Offline, signOut } from "./api.js";
import { $, toast } from "./dom.js";
import "./dropping.js";
import { showLibrary } from "./library.js";
import "./microphone.js";
import { choices } from "./options.js";
import { showRecording } from "./recording.js";
import { showResults } from "./search.js";
import { showVoices } from "./voices.js";

const VIEWS = {
  "/": [$("library"), showLibrary],
  "/search": [$("results"), showResults],
  "/recording": [$("recording"), showRecording],
  "/voices": [$("voices"), showVoices],
};

let visit = new AbortController();
let isSettled = false; // the view has its content, and so its height

async function route() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const [path, parameters] = current();
  const [section, show] = VIEWS[path] ?? VIEWS["/"];
  const [isNew, scroll] = [section.hidden, history.state?.scroll];
  isSettled = false;
  for (const [other] of Object.values(VIEWS)) other.hidden = other !== section;
  if (document.activeElement !== $("query")) $("query").value = section === $("results") ? parameters.get("q") : "";
  if (isNew && document.activeElement !== $("query")) section.focus({ preventScroll: true });
  if (scroll === undefined) scrollTo(0, 0);
  document.title = "Harken";
  await show(parameters, signal);
  if (scroll !== undefined) scrollTo(0, scroll);
  isSettled = true;
}

const notePlace = () => isSettled && history.replaceState({ scroll: scrollY }, "");

new ResizeObserver(([{ target }]) => document.body.style.setProperty("--top", `${target.offsetHeight}px`)).observe(
  document.querySelector(".top"),
);
history.scrollRestoration = "manual";
addEventListener("scroll", debounced(notePlace, 400));
addEventListener("click", notePlace, { capture: true });
addEventListener("hashchange", route);
addEventListener("unhandledrejection", (event) => {
  const { name, message, status } = event.reason;
  if (name !== "AbortError") toast(event.reason instanceof Offline ? `That was not done. ${message}` : message);
  if (name === "AbortError" || name === "Error" || status) event.preventDefault(); // no fault of the script
});

const closeMenus = (kept) =>
  document.querySelectorAll("details.popup").forEach((menu) => (menu.open &&= menu === kept));
addEventListener("click", ({ target }) => closeMenus(target.closest("button") ? null : target.closest("details")));
addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  document.querySelector("details.popup[open] > summary")?.focus();
  closeMenus();
});

$("sign-out").onclick = signOut;
choices.then(({ needs_key }) => ($("sign-out").hidden = !needs_key));
route();
