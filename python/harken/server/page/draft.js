// A transcript that is being edited. It saves each change, takes in other windows' changes, and can undo.

import { call, Offline, recovery } from "./api.js";
import { History } from "./history.js";
import { editable, isIdentical, isSame, losesWords, runsOf, textOf } from "./passages.js";
import { dismiss, dismissAll, putAside, versionsOf } from "./set-aside.js";

const [SAVING_PAUSE, POLL_INTERVAL] = [600, 3000];
const [USUAL_SAVE, LARGEST_SAVE] = [10, 50]; // passages
const REFUSALS = [400, 413]; // which sending the same again would not mend

const unsavedDrafts = new Map(); // by path

export class Draft extends EventTarget {
  fault = null; // why the changes are not saved
  renamingFault = null;
  history = new History();
  composition = null; // a promise, while an input method has text under way that a redraw would break
  #path;
  #signal;
  #revision;
  #stored; // each passage as the server last gave it
  #unsaved = new Set();
  #ties; // runs of unsaved passages between which an edit may have moved words. Each is saved whole or not at all
  #contested; // unsaved passages that another window has changed
  #restored; // passages that may be older than what `#stored` began with
  #beforeTyping = new Map(); // by passage, what this window's edits began from
  #unanswered = new Map(); // by passage, what the server may have stored without saying so
  #unalignedSince; // the revision after which passages may have estimated times, or null
  #isStepping = false;
  #isSuperseded = false;
  #timer;
  #syncing = Promise.resolve();

  constructor(path, { recording, passages, is_aligning }, signal) {
    super();
    this.#unalignedSince = is_aligning ? 0 : null;
    [this.#path, this.#signal, this.recording] = [path, signal, recording];
    this.passages = Object.values(passages);
    this.#stored = [...this.passages];
    // What a reload, a crash or an earlier visit left unsaved.
    const earlier = unsavedDrafts.get(path);
    const left = earlier?.#leftovers() ?? JSON.parse(sessionStorage.getItem(path));
    if (earlier) earlier.#isSuperseded = true;
    const unsaved = new Map(left?.passages);
    this.#revision = unsaved.size ? left.revision : recording.revision;
    [this.#ties, this.#contested] = [left?.ties ?? [], new Set(left?.contested)];
    // Newer neighbours come with the first exchange, which can then tell that words were moved.
    const neighbours = new Map(left?.neighbours);
    for (const [number, pieces] of neighbours) this.passages[number] = pieces;
    this.#restored = new Set([...unsaved.keys(), ...neighbours.keys()]);
    this.#apply(unsaved);
    // Another tab may have set a version aside.
    addEventListener("storage", () => this.dispatchEvent(new Event("change")), { signal });
  }

  get isSaved() {
    return this.#unsaved.size === 0;
  }

  // Until the user chooses, this window's version is shown, and not saved.
  get conflicts() {
    return this.#groups()
      .filter((numbers) => this.#isContested(numbers))
      .map((numbers) => ({ numbers, own: this.#present(numbers), theirs: this.#present(numbers, this.#stored) }));
  }

  get setAside() {
    return versionsOf(this.#path);
  }

  edit(changes, kind = null) {
    this.history.addEdit(this.passages, changes, kind);
    this.#tie(changes);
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
    if (changes) this.#tie(changes);
    this.#apply(changes ?? new Map());
    if (!changes) throw new Error(`Cannot ${direction} that, since some of its text has been changed again.`);
  }

  // Answers the conflict that has this passage. The version that is not chosen is set aside.
  resolve(number, keepsOwn) {
    const { numbers = [], own, theirs } = this.conflicts.find(({ numbers }) => numbers.includes(number)) ?? {};
    if (own) putAside(this.#path, keepsOwn ? theirs : own, "This version was not chosen");
    for (const each of numbers) keepsOwn ? this.#contested.delete(each) : this.#adopt(each, theirs.get(each));
    this.#apply(new Map());
  }

  putBack({ key, passages }) {
    const changes = new Map(passages);
    dismiss(key);
    putAside(this.#path, this.#present(changes.keys()), "This version was replaced");
    this.edit(changes);
  }

  dismiss({ key }) {
    dismiss(key);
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
    if (this.#contested.size) throw new Error("First choose between the two versions of the text.");
  }

  // Returns the names that were replaced.
  async #rename({ name, speakers = {} }) {
    const { recording } = this;
    const former = Object.fromEntries(
      Object.keys(speakers).map((label) => [label, recording.all_speakers[label] ?? label]),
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

  #present(numbers, passages = this.passages) {
    return new Map([...numbers].map((number) => [number, passages[number]]));
  }

  #tie(changes) {
    for (const run of runsOf([...changes.keys()], this.passages).filter(({ length }) => length > 1)) {
      const joined = this.#ties.filter((other) => other.some((number) => run.includes(number)));
      this.#ties = [...this.#ties.filter((other) => !joined.includes(other)), [...new Set([run, ...joined].flat())]];
    }
  }

  // The unsaved passages, with those that are tied together. The last come first, since a passage may take the time of
  // words that were deleted after it.
  #groups() {
    const tied = new Set(this.#ties.flat());
    const runs = this.#ties.map((run) => run.filter((number) => this.#unsaved.has(number)).sort((a, b) => a - b));
    const single = [...this.#unsaved].filter((number) => !tied.has(number)).map((number) => [number]);
    return [...runs.filter(({ length }) => length), ...single].sort(([a], [b]) => b - a);
  }

  #isContested(numbers) {
    return numbers.some((number) => this.#contested.has(number));
  }

  #due() {
    return this.#groups().filter((numbers) => !this.#isContested(numbers));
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
    this.#contested.delete(number);
    this.#beforeTyping.delete(number);
  }

  #syncIn(milliseconds) {
    clearTimeout(this.#timer);
    if (this.#due().length || !this.#signal.aborted) this.#timer = setTimeout(() => this.sync(), milliseconds);
  }

  #leftovers() {
    const beside = [...this.#unsaved].flatMap((number) => [number - 1, number + 1]);
    const neighbours = [
      ...this.#present(beside.filter((number) => number in this.passages && !this.#unsaved.has(number))),
    ];
    const passages = [...this.#present(this.#unsaved)];
    return { revision: this.#revision, passages, neighbours, ties: this.#ties, contested: [...this.#contested] };
  }

  #notify() {
    if (this.#isSuperseded) return;
    this.#ties = this.#ties.filter((run) => run.some((number) => this.#unsaved.has(number)));
    if (this.isSaved) unsavedDrafts.delete(this.#path);
    else unsavedDrafts.set(this.#path, this);
    sessionStorage.removeItem(this.#path);
    try {
      if (!this.isSaved) sessionStorage.setItem(this.#path, JSON.stringify(this.#leftovers()));
    } catch {} // too much to keep; leaving the page still asks first
    this.dispatchEvent(new Event("change"));
  }

  async #exchange() {
    if (this.#isSuperseded) return;
    const before = JSON.stringify([this.recording, this.fault]);
    try {
      do await this.#save(this.#due());
      while (this.#due().length && !this.#isSuperseded);
      this.fault = null;
    } catch (error) {
      this.fault = error;
      if (error.code === "not_found") {
        [this.#unsaved, this.#contested] = [new Set(), new Set()];
        dismissAll(this.#path);
      }
    }
    if (before !== JSON.stringify([this.recording, this.fault])) this.#notify();
    if (this.fault instanceof Offline) recovery().then(() => this.#syncIn(0));
    else if (this.fault?.code !== "not_found") this.#syncIn(POLL_INTERVAL);
  }

  async #save(groups) {
    const batch = groups.slice(0, 1);
    for (const group of groups.slice(1, USUAL_SAVE))
      if (batch.flat().length + group.length <= USUAL_SAVE) batch.push(group);
    const numbers = batch.flat().slice(-LARGEST_SAVE);
    const [sent, path] = [this.#present(numbers), `${this.#path}/passages`];
    const passages = Object.fromEntries([...sent].map(([number, pieces]) => [number, editable(pieces)]));
    try {
      if (sent.size) return await this.#take(await call(path, "PATCH", { revision: this.#revision, passages }), sent);
    } catch (error) {
      if (REFUSALS.includes(error.status)) {
        return batch.length > 1 ? this.#save(batch.slice(0, 1)) : this.#withdraw(batch[0], error);
      }
      if (error instanceof Offline) {
        for (const [number, pieces] of sent)
          this.#unanswered.set(number, [...(this.#unanswered.get(number) ?? []), pieces]);
      }
      if (error.code !== "edit_conflict") throw error;
    }
    const reply = await call(`${path}?since=${this.#revision}`);
    await this.#take(reply, new Map());
    if (this.#unalignedSince !== null && !reply.is_aligning) await this.#takeTimes();
  }

  async #takeTimes() {
    const { passages, is_aligning } = await call(`${this.#path}/passages?since=${this.#unalignedSince}`);
    while (this.composition) await this.composition;
    if (!is_aligning) this.#unalignedSince = null;
    for (const [key, pieces] of Object.entries(passages)) {
      if (!this.#unsaved.has(Number(key)) && isSame(this.passages[key], pieces)) this.#takeOwn(Number(key), pieces);
    }
    this.#notify();
  }

  // The server has tidied the spaces, which must not change under the user's hands.
  #takeOwn(number, pieces) {
    this.#stored[number] = pieces;
    this.passages[number] = pieces.map((piece, index) => ({ ...piece, text: this.passages[number][index].text }));
  }

  // What the server will never take must not hold up the rest.
  #withdraw(numbers, error) {
    const cause = error.status === 413 || /at most/.test(error.cause) ? "it is too long" : error.cause;
    putAside(this.#path, this.#present(numbers), `This version could not be saved: ${cause}`, false);
    for (const number of numbers) this.#adopt(number, this.#stored[number]);
    this.#notify();
  }

  async #take({ recording, passages, is_aligning }, sent) {
    if (is_aligning) this.#unalignedSince ??= this.#revision;
    if (Object.keys(passages).some((key) => !sent.has(Number(key)))) while (this.composition) await this.composition;
    const before = this.#present(Object.keys(passages).map(Number));
    for (const number of before.keys()) this.#takePassage(number, passages[number], sent.get(number));
    for (const run of runsOf([...before.keys()], this.passages)) {
      this.#widenConflicts(run, before, 0);
      this.#widenConflicts(run.toReversed(), before, -1);
    }
    [this.recording, this.#revision] = [recording, recording.revision];
    if (Object.keys(passages).length) this.#notify();
  }

  // The other window may have moved words between a contested passage and the next, which then belongs to the conflict.
  #widenConflicts(run, before, edge) {
    const edgeOf = (pieces) => textOf(pieces).trim().split(" ").at(edge);
    run.slice(1).forEach((number, index) => {
      if (!this.#contested.has(run[index]) || edgeOf(before.get(number)) === edgeOf(this.#stored[number])) return;
      this.passages[number] = before.get(number);
      this.#unsaved.add(number);
      this.#contested.add(number);
      this.#tie(this.#present([run[index], number]));
    });
  }

  #takePassage(number, pieces, sent) {
    const [own, stored] = [this.passages[number], !this.#restored.delete(number) && this.#stored[number]];
    const isEcho = [sent, ...(this.#unanswered.get(number) ?? [])].some((mine) => mine && isSame(mine, pieces));
    const isUnsaved = this.#unsaved.has(number);
    this.#stored[number] = pieces;
    this.#unanswered.delete(number);
    if (isEcho && own !== sent) return; // it has been edited again
    if (isUnsaved && isSame(own, pieces)) {
      this.#takeOwn(number, pieces);
      this.#unsaved.delete(number);
      this.#contested.delete(number);
    } else if (!sent && stored && isIdentical(stored, pieces)) {
      // A reply can be ahead of the revision that it names, so a change can come twice.
    } else if (isUnsaved) {
      this.#contested.add(number);
    } else {
      const before = this.#beforeTyping.get(number);
      if (before && losesWords(before, own, pieces))
        putAside(this.#path, [[number, own]], "Another window replaced this version");
      this.#adopt(number, pieces);
    }
  }
}

addEventListener("beforeunload", (event) => unsavedDrafts.size && event.preventDefault());
