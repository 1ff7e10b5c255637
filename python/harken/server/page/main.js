// Shows the view that the address names: #/, #/search?q=WORDS or #/recording?id=ID&t=SECONDS.

import { $, toast } from "./dom.js";
import { showLibrary } from "./library.js";
import "./microphone.js";
import { showRecording } from "./recording.js";
import { showResults } from "./search.js";
import { offerModels } from "./uploads.js";

const VIEWS = {
  "/": [$("library"), showLibrary],
  "/search": [$("results"), showResults],
  "/recording": [$("recording"), showRecording],
};

let visit = new AbortController();

function route() {
  visit.abort();
  visit = new AbortController();
  const [path, query] = location.hash.slice(1).split("?");
  const [section, show] = VIEWS[path] ?? VIEWS["/"];
  for (const [other] of Object.values(VIEWS)) other.hidden = other !== section;
  if (section === $("library")) $("query").value = "";
  document.title = "Harken";
  scrollTo(0, 0);
  show(new URLSearchParams(query), visit.signal);
}

addEventListener("hashchange", route);
addEventListener("unhandledrejection", (event) => toast(event.reason.message));
route();
offerModels();
