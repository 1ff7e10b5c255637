// The list of recordings, which follows the queue while it is on screen.

import { address, debounced, refine } from "./address.js";
import { call, RECORDINGS, withRetries } from "./api.js";
import { $, set, showList } from "./dom.js";
import { counted, listed } from "./format.js";
import { recordingRow } from "./rows.js";

const PAGE = 100;
const [BUSY_INTERVAL, IDLE_INTERVAL] = [1000, 5000];

let refresh = () => {};

export function showLibrary(parameters, signal) {
  const filters = {};
  for (const field of $("filters").elements) {
    if (field !== document.activeElement || field.tagName === "SELECT") field.value = parameters.get(field.name) ?? "";
    if (field.selectedIndex < 0) field.value = "";
    if (field.value) filters[field.name] = field.value;
  }
  const page = Math.min(Math.max(parseInt(parameters.get("page"), 10) || 1, 1), 1e6);
  const query = new URLSearchParams({ ...filters, limit: PAGE, offset: PAGE * (page - 1) });
  let [timer, latest, isBusy] = [null, 0, false];
  refresh = async () => {
    const turn = ++latest;
    try {
      const list = await withRetries(() => call(`${RECORDINGS}?${query}`), signal);
      isBusy = list.counts.queued + list.counts.running > 0;
      if (turn === latest) draw(list, filters, page);
    } finally {
      if (turn === latest && !signal.aborted) {
        clearTimeout(timer);
        timer = setTimeout(refresh, isBusy ? BUSY_INTERVAL : IDLE_INTERVAL);
      }
    }
  };
  signal.addEventListener("abort", () => {
    clearTimeout(timer);
    refresh = () => {};
  });
  return refresh();
}

function draw({ data, total, counts }, filters, page) {
  const all = Object.values(counts).reduce((sum, count) => sum + count);
  const waiting = counts.queued + counts.running;
  const shown = `${total < all ? `${total} of ` : ""}${counted(all, "recording")}`;
  set($("counts"), {
    textContent: listed(all && shown, waiting && `${waiting} in the queue`, counts.failed && `${counts.failed} failed`),
  });
  const advice = all ? "No recording matches." : "Nothing here yet. Add a recording to get its transcript.";
  set($("no-recordings"), { hidden: data.length > 0, textContent: advice });
  set($("previous"), { hidden: page === 1, href: address("/", { ...filters, page: page > 2 && page - 1 }) });
  set($("next"), { hidden: PAGE * page >= total, href: address("/", { ...filters, page: page + 1 }) });
  // Not awaited, or a failure would show only once the server is back.
  showList($("recordings"), data, "id", (recording) => recordingRow(recording, () => void refresh()));
}

const filter = () => $("library").hidden || refine({ ...Object.fromEntries(new FormData($("filters"))), page: null });
$("filters").oninput = debounced(filter);
$("filters").onsubmit = (event) => event.preventDefault();
addEventListener("uploaded", () => refresh());
