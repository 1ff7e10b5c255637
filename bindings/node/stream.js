import { Handle } from "./handle.js";
import { call, countFrames, makeLater, native, take } from "./library.js";
import { readUpdate } from "./records.js";

export class Stream {
  #handle;
  #channels;
  #cancel;
  #hasChanged = false; // since the last look for an update
  #sleepers = [];

  constructor(pointer, channels, cancel) {
    this.#handle = new Handle("stream", pointer);
    this.#channels = channels;
    this.#cancel = cancel;
  }

  feed(samples) {
    call("stream_feed", this.#handle.pointer, samples, countFrames(samples, this.#channels));
    this.#wake();
  }

  end() {
    call("stream_end", this.#handle.pointer);
    this.#wake();
  }

  setHotwords(terms) {
    const list = [terms].flat();
    call("stream_set_hotwords", this.#handle.pointer, list, list.length);
  }

  close() {
    this.#cancel();
    this.#handle.close();
    this.#wake();
  }

  // It waits here rather than in the library, where each idle stream would hold one of Node's four threads.
  async *[Symbol.asyncIterator]() {
    while (!native("stream_finished")(this.#handle.pointer)) {
      this.#hasChanged = false;
      const update = await this.#handle.use((pointer) => makeLater("stream_next", pointer, 0));
      if (update) yield take("update", update, readUpdate);
      else if (!this.#hasChanged) await new Promise((resolve) => this.#sleepers.push(resolve));
    }
  }

  #wake() {
    this.#hasChanged = true;
    for (const resolve of this.#sleepers.splice(0)) resolve();
  }
}
