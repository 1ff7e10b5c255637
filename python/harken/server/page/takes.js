// Microphone recordings, kept in the browser's database from their first block until the server has them.

const RETRY_INTERVAL = 5000;

const result = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

const opening = indexedDB.open("harken", 1);
opening.onupgradeneeded = () => ["takes", "blocks"].forEach((name) => opening.result.createObjectStore(name));
const database = result(opening);

// Resolves once the change is committed, since only that shows a full disk.
async function change(action) {
  const transaction = (await database).transaction(["takes", "blocks"], "readwrite");
  action(transaction.objectStore("takes"), transaction.objectStore("blocks"));
  transaction.commit(); // without waiting for this page, which may be busy or gone
  return new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error);
  });
}

const read = async (name, range) => result((await database).transaction(name).objectStore(name).getAll(range));
const rangeOf = ({ key }) => IDBKeyRange.bound([key, 0], [key, Infinity]);

// A take is { key, name, rate, fields }.
export const allTakes = () => read("takes");
export const blocksOf = (take) => read("blocks", rangeOf(take));

// Stores a take's blocks as they come. Each transaction has all that arrived during the last, so it keeps up with
// storage of any speed.
export class Keeper {
  blocks = [];
  #take;
  #onProgress;
  #count = 0; // of the blocks that are stored
  #storing = null;
  #failedAt = -Infinity;

  // `onProgress` gets the blocks that were just stored, or null after a failure.
  constructor(take, onProgress) {
    [this.#take, this.#onProgress] = [take, onProgress];
  }

  add(block) {
    this.blocks.push(block);
    if (Date.now() - this.#failedAt > RETRY_INTERVAL) this.flush();
  }

  // Resolves to whether every block is stored.
  flush() {
    return (this.#storing ??= this.#storeAll().finally(() => (this.#storing = null)));
  }

  // For a page that is about to go, and cannot wait for the transaction under way.
  hurry() {
    this.#store(this.blocks.slice(this.#count)).catch(() => {});
  }

  async #storeAll() {
    try {
      for (let batch; (batch = this.blocks.slice(this.#count)).length; ) {
        await this.#store(batch);
        this.#count += batch.length;
        this.#onProgress(batch);
      }
      return true;
    } catch {
      this.#failedAt = Date.now();
      this.#onProgress(null);
      return false;
    }
  }

  #store(batch) {
    const [take, first] = [this.#take, this.#count];
    return change((takes, blocks) => {
      takes.put(take, take.key);
      batch.forEach((block, index) => blocks.put(block, [take.key, first + index]));
    });
  }
}

export const forgetTake = (take) =>
  change((takes, blocks) => {
    takes.delete(take.key);
    blocks.delete(rangeOf(take));
  });
