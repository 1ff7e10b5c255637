// Microphone recordings, kept in the browser's database from their first block until the server has them.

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

export const keepBlock = (take, number, block) =>
  change((takes, blocks) => {
    takes.put(take, take.key);
    blocks.put(block, [take.key, number]);
  });

export const forgetTake = (take) =>
  change((takes, blocks) => {
    takes.delete(take.key);
    blocks.delete(rangeOf(take));
  });
