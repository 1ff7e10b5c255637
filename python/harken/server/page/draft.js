// A transcript that is being edited. It saves each change, takes in other windows' changes, and can undo.

import { Offline, call, recovery } from "./api.js";
import { History } from "./history.js";
import { editable, isIdentical, isSame, losesWords } from "./passages.js";

const [SAVING_PAUSE, POLL_INTERVAL] = [600, 3000];
const PASSAGES_A_SAVE = 10;
const REFUSALS = [400, 413]; // which sending the same again would not mend

const unsavedDrafts = new Map(); // by path

export class Draft extends EventTarget {
  fault = null; // why the changes are not saved
  renamingFault = null;
  history = new History();
  conflicts; // by passage, the other window's version. Until the user chooses, this one's is shown, and not saved
  setAside; // versions that are no longer in the text, each { id, number, pieces, reason }
  composition = null; // a promise, while an input method has text under way that a redraw would break
  #path;
  #signal;
  #revision;
  #stored; // each passage as the server last gave it
  #unsaved = new Set();
  #beforeTyping = new Map(); // by passage, what this window's edits began from
  #unanswered = new Map(); // by passage, what the server may have stored without saying so
  #isStepping = false;
  #isSuperseded = false;
  #timer;
  #syncing = Promise.resolve();

  constructor(path, { recording, passages }, signal) {
    super();
    [this.#path, this.#signal, this.recording] = [path, signal, recording];
    this.passages = Object.values(passages);
    this.#stored = [...this.passages];
    // What a reload, a crash or an earlier visit left unsaved.
    const earlier = unsavedDrafts.get(path);
    const left = earlier?.#leftovers() ?? JSON.parse(sessionStorage.getItem(path));
    if (earlier) earlier.#isSuperseded = true;
    const unsaved = new Map(left?.passages);
    this.#revision = unsaved.size ? left.revision : recording.revision;
    [this.conflicts, this.setAside] = [new Map(left?.conflicts), left?.setAside ?? []];
    this.#apply(unsaved);
    for (const number of unsaved.keys()) this.#stored[number] = null; // it may be newer than they are
  }

  get isSaved() {
    return this.#unsaved.size === 0;
  }

  edit(changes, kind = null) {
    this.history.addEdit(this.passages, changes, kind);
    this.#apply(changes);
  }

  // Takes `name`, `speakers` or both.
  async rename(names) {
    this.history.add({ names: await this.#rename(names) });
    this.#notify();
  }

  async restoreOriginal() {
    const { passages } = await call(`${this.#path}/passages?original=true`);
    const all = Object.values(passages).map((pieces, number) => [number, pieces]);
    this.edit(new Map(all.filter(([number, pieces]) => !isIdentical(pieces, this.passages[number]))));
  }

  // The direction is "undo" or "redo".
  async step(direction) {
    const step = this.history.next(direction);
    if (!step || this.#isStepping) return;
    if (step.names) {
      this.#isStepping = true;
      const names = await this.#rename(step.names).finally(() => (this.#isStepping = false));
      this.history.finish(direction, step, { names });
      return this.#notify();
    }
    const changes = this.history.takeEdit(direction, this.passages);
    this.#apply(changes ?? new Map());
    if (!changes) throw new Error(`Cannot ${direction} that, since the text was changed in another window.`);
  }

  // The version that is not chosen is set aside.
  resolve(number, keepsOwn) {
    const theirs = this.conflicts.get(number);
    if (!theirs) return;
    this.conflicts.delete(number);
    this.#putAside(number, keepsOwn ? theirs : this.passages[number], "This version was not chosen");
    if (!keepsOwn) this.#adopt(number, theirs);
    this.#apply(new Map());
  }

  putBack(version) {
    this.#putAside(version.number, this.passages[version.number], "This version was replaced");
    this.dismiss(version);
    this.edit(new Map([[version.number, version.pieces]]));
  }

  dismiss(version) {
    this.setAside = this.setAside.filter(({ id }) => id !== version.id);
    this.#notify();
  }

  // Saves what is unsaved, or else looks for others' changes.
  sync() {
    return (this.#syncing = this.#syncing.then(() => this.#exchange()));
  }

  // For what needs the server to have all of the text.
  async save() {
    await this.sync();
    if (this.fault) throw this.fault;
    if (this.conflicts.size) throw new Error("First choose between the two versions of the text.");
  }

  // Returns the names that were replaced.
  async #rename({ name, speakers = {} }) {
    const { recording } = this;
    const former = Object.fromEntries(
      Object.keys(speakers).map((label) => [label, recording.speakers[label] ?? label]),
    );
    await this.sync(); // which may add a speaker
    this.renamingFault = null;
    try {
      this.recording = await call(this.#path, "PATCH", { name, speakers });
    } catch (error) {
      this.renamingFault = error;
      this.#notify();
      throw error;
    }
    return { name: name && recording.name, speakers: former };
  }

  #present(numbers) {
    return new Map([...numbers].map((number) => [number, this.passages[number]]));
  }

  // The last first, since a passage may take the time of words that were deleted after it.
  #due() {
    return [...this.#unsaved].filter((number) => !this.conflicts.has(number)).sort((a, b) => b - a);
  }

  #apply(changes) {
    for (const [number, pieces] of changes) {
      if (!this.#beforeTyping.has(number)) this.#beforeTyping.set(number, this.passages[number]);
      this.passages[number] = pieces;
      this.#unsaved.add(number);
    }
    this.renamingFault = null;
    this.#notify();
    this.#syncIn(this.isSaved ? POLL_INTERVAL : SAVING_PAUSE);
  }

  #adopt(number, pieces) {
    this.passages[number] = pieces;
    this.#unsaved.delete(number);
    this.#beforeTyping.delete(number);
  }

  #putAside(number, pieces, reason) {
    this.setAside.push({ id: `${Math.random()}`, number, pieces, reason });
  }

  #syncIn(milliseconds) {
    clearTimeout(this.#timer);
    if (this.#due().length || !this.#signal.aborted) this.#timer = setTimeout(() => this.sync(), milliseconds);
  }

  #leftovers() {
    const [passages, conflicts] = [[...this.#present(this.#unsaved)], [...this.conflicts]];
    return { revision: this.#revision, passages, conflicts, setAside: this.setAside };
  }

  #notify() {
    if (this.#isSuperseded) return;
    if (this.isSaved) unsavedDrafts.delete(this.#path);
    else unsavedDrafts.set(this.#path, this);
    sessionStorage.removeItem(this.#path);
    try {
      if (!this.isSaved || this.setAside.length) sessionStorage.setItem(this.#path, JSON.stringify(this.#leftovers()));
    } catch {} // too much to keep; leaving the page still asks first
    this.dispatchEvent(new Event("change"));
  }

  async #exchange() {
    if (this.#isSuperseded) return;
    const before = JSON.stringify([this.recording, this.fault]);
    try {
      do await this.#save(this.#due().slice(0, PASSAGES_A_SAVE));
      while (this.#due().length && !this.#isSuperseded);
      this.fault = null;
    } catch (error) {
      this.fault = error;
      if (error.code === "not_found") [this.#unsaved, this.conflicts, this.setAside] = [new Set(), new Map(), []];
    }
    if (before !== JSON.stringify([this.recording, this.fault])) this.#notify();
    if (this.fault instanceof Offline) recovery().then(() => this.#syncIn(0));
    else if (this.fault?.code !== "not_found") this.#syncIn(POLL_INTERVAL);
  }

  async #save(numbers) {
    const [sent, path] = [this.#present(numbers), `${this.#path}/passages`];
    const passages = Object.fromEntries([...sent].map(([number, pieces]) => [number, editable(pieces)]));
    try {
      if (sent.size) return await this.#take(await call(path, "PATCH", { revision: this.#revision, passages }), sent);
    } catch (error) {
      if (REFUSALS.includes(error.status)) {
        return sent.size > 1 ? this.#save(numbers.slice(0, 1)) : this.#withdraw(numbers[0], error);
      }
      if (error instanceof Offline) {
        for (const [number, pieces] of sent)
          this.#unanswered.set(number, [...(this.#unanswered.get(number) ?? []), pieces]);
      }
      if (error.code !== "edit_conflict") throw error;
    }
    await this.#take(await call(`${path}?since=${this.#revision}`), new Map());
  }

  // A passage that the server will never take must not hold up the others.
  async #withdraw(number, error) {
    const stored = this.#stored[number] ?? (await call(`${this.#path}/passages`)).passages[number];
    const cause = error.status === 413 || /at most/.test(error.cause) ? "it is too long" : error.cause;
    this.#putAside(number, this.passages[number], `This version could not be saved: ${cause}`);
    this.#adopt(number, stored);
    this.#notify();
  }

  async #take({ recording, passages }, sent) {
    if (Object.keys(passages).some((key) => !sent.has(Number(key)))) while (this.composition) await this.composition;
    for (const [key, pieces] of Object.entries(passages)) this.#takePassage(Number(key), pieces, sent.get(Number(key)));
    [this.recording, this.#revision] = [recording, recording.revision];
    if (Object.keys(passages).length) this.#notify();
  }

  #takePassage(number, pieces, sent) {
    const [own, stored] = [this.passages[number], this.#stored[number]];
    const isEcho = [sent, ...(this.#unanswered.get(number) ?? [])].some((mine) => mine && isSame(mine, pieces));
    const isUnsaved = this.#unsaved.has(number);
    this.#stored[number] = pieces;
    this.#unanswered.delete(number);
    if (isEcho && own !== sent) return; // it has been edited again
    if (isUnsaved && isSame(own, pieces)) {
      // The server has tidied the spaces, which must not change under the user's hands.
      this.passages[number] = pieces.map((piece, index) => ({ ...piece, text: own[index].text }));
      this.#unsaved.delete(number);
      this.conflicts.delete(number);
    } else if (!sent && stored && isIdentical(stored, pieces)) {
      // A reply can be ahead of the revision that it names, so a change can come twice.
    } else if (isUnsaved) {
      this.conflicts.set(number, pieces);
    } else {
      const before = this.#beforeTyping.get(number);
      if (before && losesWords(before, own, pieces))
        this.#putAside(number, own, "Another window replaced your version");
      this.#adopt(number, pieces);
    }
  }
}

addEventListener("beforeunload", (event) => unsavedDrafts.size && event.preventDefault());
