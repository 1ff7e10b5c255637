// The search box and its results.

import { address, debounced, refine } from "./address.js";
import { call, withRetries } from "./api.js";
import { $, element } from "./dom.js";
import { clock, counted, directionOf, facts, listed } from "./format.js";

const [FIRST_HITS, MOST_HITS] = [50, 1000];

export async function showResults(parameters, signal) {
  const limit = Math.min(Math.max(parseInt(parameters.get("limit"), 10) || 0, FIRST_HITS), MOST_HITS);
  const query = new URLSearchParams({ q: parameters.get("q") ?? "", limit });
  const clear = (error) => {
    if (!signal.aborted) draw(error.message, [], false); // or another query's results would stay
    throw error;
  };
  const {
    data,
    recordings,
    recordings_total: named,
  } = await withRetries(() => call(`library/search?${query}`).catch(clear), signal);
  const isCut = data.length === limit;
  const found = isCut ? `The latest ${limit} matches` : counted(data.length + named, "match", "matches");
  const cards = [...Map.groupBy(data, (hit) => hit.recording).values()].map((hits) =>
    card(hits[0].name, hits.map(hitLink)),
  );
  const share = named > recordings.length ? ` (${recordings.length} of ${named})` : "";
  if (named) cards.unshift(card(`By name or speaker${share}`, recordings.map(recordingLink)));
  if (!cards.length) cards.push(element("p", { className: "empty" }, "No name or sentence holds all of these words."));
  draw(found, cards, (isCut || named > limit) && limit < MOST_HITS);
  $("more-hits").onclick = () => refine({ limit: Math.min(4 * limit, MOST_HITS) });
}

function draw(heading, cards, hasMore) {
  $("found").textContent = heading;
  $("hits").replaceChildren(...cards);
  $("more-hits").hidden = !hasMore;
}

const card = (title, links) => element("div", { className: "card" }, element("h2", { dir: "auto" }, title), ...links);

function hitLink({ recording, language, start, pieces }) {
  const marked = pieces.map((piece, index) => (index % 2 ? element("mark", {}, piece) : piece));
  const href = address("/recording", { id: recording, t: `${start}` });
  const text = element("p", { dir: directionOf(pieces.join("")), lang: language ?? "" }, ...marked);
  return element("a", { href }, element("time", {}, clock(start)), text);
}

function recordingLink(recording) {
  const about = listed([...new Set(Object.values(recording.speakers))].join(", "), facts(recording));
  const text = element(
    "p",
    {},
    element("b", { dir: "auto" }, recording.name),
    " ",
    element("span", { className: "muted" }, about),
  );
  return element("a", { href: address("/recording", { id: recording.id }) }, text);
}

function search() {
  const q = $("query").value.trim();
  if (!q && $("results").hidden) return;
  const place = q ? address("/search", { q }) : "#/";
  if ($("results").hidden) location.assign(place);
  else location.replace(place); // one step in the history, however many keys were typed
}

$("query").oninput = debounced(search);
$("search").onsubmit = (event) => {
  event.preventDefault();
  search();
};
