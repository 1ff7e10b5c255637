// A transcript that is being edited. It saves each change, takes in other windows' changes, and can undo.

import { Offline, call, recovery } from "./api.js";
import { ask } from "./dialog.js";
import { element } from "./dom.js";

const [SAVING_PAUSE, POLL_INTERVAL, TYPING_PAUSE] = [600, 3000, 1200];
const PASSAGES_A_SAVE = 10;

const editable = (pieces) => pieces.map(({ text, speaker, starts_turn }) => ({ text, speaker, starts_turn }));
const isSame = (...sides) =>
  new Set(sides.map((pieces) => JSON.stringify(editable(pieces)).replaceAll(" ", ""))).size === 1;
const unsavedDrafts = new Set();

export class Draft extends EventTarget {
  fault = null; // why the changes are not saved
  #path;
  #signal;
  #revision;
  #unsaved = new Set();
  #done = [];
  #undone = [];
  #isStepping = false;
  #unanswered = new Map(); // by passage, what the server may have stored without saying so
  #timer;
  #syncing = Promise.resolve();

  constructor(path, { recording, passages }, signal) {
    super();
    [this.#path, this.#signal, this.recording] = [path, signal, recording];
    this.passages = Object.values(passages);
    // What a reload or a crash left unsaved.
    const left = JSON.parse(sessionStorage.getItem(path));
    this.#revision = left?.revision ?? recording.revision;
    this.#apply(new Map(left?.passages));
  }

  get isSaved() {
    return this.#unsaved.size === 0;
  }
  get canUndo() {
    return this.#done.length > 0;
  }
  get canRedo() {
    return this.#undone.length > 0;
  }

  // Edits of one `kind`, in quick succession, are undone together.
  edit(changes, kind = null) {
    const last = this.#done.at(-1);
    const continues = kind && last?.kind === kind && Date.now() - last.time < TYPING_PAUSE;
    const before = this.#present(changes);
    if (continues) Object.assign(last, { passages: new Map([...before, ...last.passages]), time: Date.now() });
    else this.#done.push({ passages: before, kind, time: Date.now() });
    this.#undone = [];
    this.#apply(changes);
  }

  // Takes `name`, `speakers` or both.
  async rename(names) {
    this.#done.push({ names: await this.#rename(names) });
    this.#undone = [];
    this.#notify();
  }

  async restoreOriginal() {
    const { passages } = await call(`${this.#path}/passages?original=true`);
    const all = Object.values(passages).map((pieces, number) => [number, pieces]);
    this.edit(
      new Map(
        all.filter(([n, pieces]) => JSON.stringify(editable(pieces)) !== JSON.stringify(editable(this.passages[n]))),
      ),
    );
  }

  undo = () => this.#step(this.#done, this.#undone);
  redo = () => this.#step(this.#undone, this.#done);

  // Saves what is unsaved, or else looks for others' changes.
  sync() {
    return (this.#syncing = this.#syncing.then(() => this.#exchange()));
  }

  async #step(from, to) {
    const step = from.at(-1);
    if (!step || this.#isStepping) return;
    this.#isStepping = !!step.names; // which waits for the server
    const names = step.names && (await this.#rename(step.names).finally(() => (this.#isStepping = false)));
    to.push(names ? { names } : { passages: this.#present(step.passages) });
    from.splice(from.lastIndexOf(step), 1);
    this.#apply(step.passages ?? new Map());
  }

  // Returns the names that were replaced.
  async #rename({ name, speakers = {} }) {
    const { recording } = this;
    const former = Object.fromEntries(
      Object.keys(speakers).map((label) => [label, recording.speakers[label] ?? label]),
    );
    await this.sync(); // which may add a speaker
    this.recording = await call(this.#path, "PATCH", { name, speakers });
    return { name: name && recording.name, speakers: former };
  }

  #present(changes) {
    return new Map([...changes.keys()].map((number) => [number, this.passages[number]]));
  }

  #apply(changes) {
    for (const [number, pieces] of changes) {
      this.passages[number] = pieces;
      this.#unsaved.add(number);
    }
    this.#notify();
    this.#syncIn(this.isSaved ? POLL_INTERVAL : SAVING_PAUSE);
  }

  #syncIn(milliseconds) {
    clearTimeout(this.#timer);
    if (!this.isSaved || !this.#signal.aborted) this.#timer = setTimeout(() => this.sync(), milliseconds);
  }

  #notify() {
    unsavedDrafts[this.isSaved ? "delete" : "add"](this);
    sessionStorage.removeItem(this.#path);
    try {
      const left = { revision: this.#revision, passages: [...this.#present(this.#unsaved)] };
      if (!this.isSaved) sessionStorage.setItem(this.#path, JSON.stringify(left));
    } catch {} // too much to keep; leaving the page still asks first
    this.dispatchEvent(new Event("change"));
  }

  async #exchange() {
    const before = JSON.stringify([this.recording, this.fault]);
    try {
      do await this.#saveSome();
      while (!this.isSaved);
      this.fault = null;
    } catch (error) {
      this.fault = error;
      if (error.code === "not_found") this.#unsaved.clear();
    }
    if (before !== JSON.stringify([this.recording, this.fault])) this.#notify();
    if (this.fault instanceof Offline) recovery().then(() => this.#syncIn(0));
    else if (this.fault?.code !== "not_found") this.#syncIn(POLL_INTERVAL);
  }

  async #saveSome() {
    // The last first, since a passage may take the time of words that were deleted after it.
    const sent = this.#present(new Set([...this.#unsaved].sort((a, b) => b - a).slice(0, PASSAGES_A_SAVE)));
    const passages = Object.fromEntries([...sent].map(([number, pieces]) => [number, editable(pieces)]));
    const path = `${this.#path}/passages`;
    try {
      if (sent.size) return await this.#take(await call(path, "PATCH", { revision: this.#revision, passages }), sent);
    } catch (error) {
      if (error instanceof Offline) {
        for (const [number, pieces] of sent)
          this.#unanswered.set(number, [...(this.#unanswered.get(number) ?? []), pieces]);
      }
      if (error.code !== "edit_conflict") throw error;
    }
    await this.#take(await call(`${path}?since=${this.#revision}`), new Map());
  }

  async #take({ recording, passages }, sent) {
    for (const [key, pieces] of Object.entries(passages)) {
      const number = Number(key);
      const own = this.passages[number];
      const isEcho = sent.has(number) || this.#unanswered.get(number)?.some((earlier) => isSame(earlier, pieces));
      this.#unanswered.delete(number);
      if (isEcho && own !== sent.get(number)) continue; // it has been edited again
      if (isSame(own, pieces) && (sent.has(number) || this.#unsaved.has(number))) {
        // The server has tidied the spaces, which must not change under the user's hands.
        this.passages[number] = pieces.map((piece, index) => ({ ...piece, text: own[index].text }));
      } else if (this.#unsaved.has(number) && (await prefersOwn(own, pieces, recording))) {
        continue;
      } else {
        this.passages[number] = pieces;
        // Undoing an earlier edit here would take the other window's with it.
        for (const steps of [this.#done, this.#undone]) for (const step of steps) step.passages?.delete(number);
      }
      this.#unsaved.delete(number);
    }
    [this.recording, this.#revision] = [recording, recording.revision];
    if (Object.keys(passages).length) this.#notify();
  }
}

async function prefersOwn(own, theirs, { speakers }) {
  const said = ({ speaker, text }) => `${speaker ? `${speakers[speaker] ?? speaker}:` : ""}${text}`;
  const quoted = (title, pieces) =>
    element("p", {}, element("b", {}, title), element("br"), pieces.map(said).join(" / "));
  const options = {
    content: [quoted("In this window", own), quoted("In the other", theirs)],
    canDecline: false,
    isMenu: true,
  };
  for (;;) {
    const answer = await ask(
      "This passage was also changed in another window",
      { own: "Keep mine", theirs: "Take theirs" },
      options,
    );
    if (answer) return answer === "own";
  }
}

addEventListener("beforeunload", (event) => unsavedDrafts.size && event.preventDefault());
