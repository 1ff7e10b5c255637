// Ownership of models and streams, which calls in the background may still be using.

import { setMaxListeners } from "node:events";
import { call, HarkenError, make, makeOptions, native } from "./library.js";

const forgotten = new FinalizationRegistry(({ kind, pointer }) => native(`${kind}_free`)(pointer));

// Node waits for its pool before it exits.
const exiting = new AbortController();
setMaxListeners(0, exiting.signal);
process.once("exit", () => exiting.abort());

export class Handle {
  #kind;
  #pointer;
  #users = 0;
  #closing = new AbortController();

  constructor(kind, pointer) {
    this.#kind = kind;
    this.#pointer = pointer;
    setMaxListeners(0, this.closing); // one for each call under way
    forgotten.register(this, { kind, pointer }, this);
  }

  get closing() {
    return this.#closing.signal;
  }

  get pointer() {
    if (this.closing.aborted) throw new HarkenError("cancelled", `the ${this.#kind} was closed`);
    return this.#pointer;
  }

  // It is not freed until `work` has settled.
  async use(work) {
    const pointer = this.pointer;
    this.#users++;
    try {
      return await work(pointer);
    } finally {
      this.#users--;
      this.#freeIfUnused();
    }
  }

  close() {
    this.#closing.abort();
    this.#freeIfUnused();
  }

  #freeIfUnused() {
    if (this.closing.aborted && this.#users === 0 && forgotten.unregister(this)) {
      native(`${this.#kind}_free`)(this.#pointer);
    }
  }
}

// Calls `work` with the library's options, and a function that cancels what uses them. Until `work`
// has settled, each signal does that too.
export async function withOptions({ signal, ...values }, closing, work) {
  const options = makeOptions(values);
  const cancel = new Handle("cancel", make("cancel_create"));
  const request = () => native("cancel_request")(cancel.pointer);
  const signals = [signal, closing, exiting.signal].filter(Boolean);
  try {
    call("options_set_cancel", options, cancel.pointer);
    for (const each of signals) each.aborted ? request() : each.addEventListener("abort", request);
    return await work(options, request);
  } finally {
    for (const each of signals) each.removeEventListener("abort", request);
    native("options_free")(options);
  }
}
