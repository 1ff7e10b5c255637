// The search box and its results.

import { call } from "./api.js";
import { $, element } from "./dom.js";
import { clock, counted } from "./format.js";

const [FIRST_HITS, MOST_HITS] = [50, 1000];
const TYPING_PAUSE = 200;

export async function showResults(parameters, signal, limit = FIRST_HITS) {
  const q = parameters.get("q") ?? "";
  if (document.activeElement !== $("query")) $("query").value = q;
  const { data } = await call(`library/search?${new URLSearchParams({ q, limit })}`);
  if (signal.aborted) return;
  const isCut = data.length === limit;
  $("found").textContent = isCut ? `The latest ${limit} matches` : counted(data.length, "match", "matches");
  $("more-hits").hidden = !isCut || limit === MOST_HITS;
  $("more-hits").onclick = () => showResults(parameters, signal, Math.min(4 * limit, MOST_HITS));
  const cards = [...Map.groupBy(data, (hit) => hit.recording).values()].map((hits) =>
    element("div", { className: "card" }, element("h2", {}, hits[0].name), ...hits.map(link)),
  );
  const advice = element("p", { className: "empty" }, "No sentence holds all of these words.");
  $("hits").replaceChildren(...(cards.length ? cards : [advice]));

  function link({ recording, start, text }) {
    const href = `#/recording?id=${recording}&t=${start}`;
    const sentence = element("p", { dir: "auto" }, ...marked(text, q));
    return element("a", { href }, element("time", {}, clock(start)), sentence);
  }
}

// Marks the words as they were typed. The server also finds other spellings and endings.
function marked(text, query) {
  const words = query.match(/[\p{L}\p{M}\p{N}]+/gu);
  const pieces = text.split(new RegExp(`(?<![a-zа-я])(${words.join("|")})`, "iu"));
  return pieces.map((piece, index) => (index % 2 ? element("mark", {}, piece) : piece));
}

let timer;

function search() {
  clearTimeout(timer);
  const q = $("query").value.trim();
  const address = q ? `#/search?${new URLSearchParams({ q })}` : "#/";
  if ($("results").hidden) location.assign(address);
  else location.replace(address); // one step in the history, however many keys were typed
}

$("query").oninput = () => {
  clearTimeout(timer);
  timer = setTimeout(search, TYPING_PAUSE);
};
$("search").onsubmit = (event) => {
  event.preventDefault();
  search();
};
