// The list of recordings, which follows the queue while it is on screen.

import { RECORDINGS, call, remove } from "./api.js";
import { $ } from "./dom.js";
import { counted, facts, listed } from "./format.js";
import { button, deleteButton, row } from "./rows.js";

const PAGE = 100;
const [BUSY_INTERVAL, IDLE_INTERVAL] = [1000, 5000];

let offset = 0;
let timer;
let latest = 0;
let shown = new Map(); // rows by their content, so that an unchanged one keeps the focus

export function showLibrary(_, signal) {
  signal.addEventListener("abort", () => clearTimeout(timer));
  refresh();
}

export async function refresh() {
  const turn = ++latest;
  const page = await call(`${RECORDINGS}?limit=${PAGE}&offset=${offset}`).catch(() => null);
  if (turn !== latest) return;
  $("offline").hidden = !!page || $("library").hidden;
  if (page) draw(page);
  clearTimeout(timer);
  const isBusy = page && page.counts.queued + page.counts.running > 0;
  if (!$("library").hidden) timer = setTimeout(refresh, isBusy ? BUSY_INTERVAL : IDLE_INTERVAL);
}

function draw({ data, counts }) {
  const total = Object.values(counts).reduce((sum, count) => sum + count);
  const waiting = counts.queued + counts.running;
  $("counts").textContent = listed(
    total && counted(total, "recording"),
    waiting && `${waiting} in the queue`,
    counts.failed && `${counts.failed} failed`,
  );
  $("no-recordings").hidden = total > 0;
  $("newer").hidden = offset === 0;
  $("older").hidden = offset + PAGE >= total;

  const list = $("recordings");
  const rows = new Map();
  for (const recording of data) {
    const content = JSON.stringify(recording);
    rows.set(content, shown.get(content) ?? rowOf(recording));
  }
  for (const [content, node] of shown) if (!rows.has(content)) node.remove();
  [...rows.values()].forEach((node, index) => {
    if (list.children[index] !== node) list.insertBefore(node, list.children[index] ?? null);
  });
  shown = rows;
}

function rowOf(recording) {
  const { id, name, status, progress, error } = recording;
  const act = (action) => () => call(`${RECORDINGS}/${id}/${action}`, "POST").finally(refresh);
  const cancel = button("Cancel", act("cancel"));
  const discard = deleteButton(name, () => remove(recording).finally(refresh));
  const detail = (state) => listed(state, facts(recording));
  switch (status) {
    case "done":
      return row({ name, href: `#/recording?id=${id}`, detail: detail() }, discard);
    case "queued":
      return row({ name, detail: detail("Waiting") }, cancel);
    case "running":
      return row({ name, progress, detail: detail(`${Math.floor(100 * progress)}%`) }, cancel);
    default:
      return row({ name, error, detail: detail("Cancelled") }, button("Retry", act("retry")), discard);
  }
}

for (const [id, step] of [["newer", -PAGE], ["older", PAGE]]) {
  $(id).onclick = () => {
    offset = Math.max(offset + step, 0);
    scrollTo(0, 0);
    refresh();
  };
}
