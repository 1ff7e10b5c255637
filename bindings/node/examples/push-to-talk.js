// Dictation: Enter starts the microphone, and Enter stops it.
//
//     node examples/push-to-talk.js MODEL [RECORDER...]
//
// The recorder is any command that writes 16-bit mono PCM at 16 kHz. The default is ALSA's.

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { load } from "harken";

const [bundle, ...given] = process.argv.slice(2);
const [recorder, ...flags] = given.length ? given : "arecord -q -t raw -f S16_LE -r 16000 -c 1".split(" ");

async function feed(pcm, stream) {
  let bytes = Buffer.alloc(0);
  for await (const block of pcm) {
    bytes = Buffer.concat([bytes.subarray(bytes.length & ~1), block]); // a block may end inside a sample
    stream.feed(Float32Array.from({ length: bytes.length >> 1 }, (_, i) => bytes.readInt16LE(2 * i) / 32768));
  }
  stream.end();
}

async function transcribe(stream) {
  let text = "";
  for await (const update of stream) {
    text += update.confirmed;
    process.stderr.write(`\r\x1b[K${update.hypothesis.replaceAll("\n", " ")}`);
  }
  return text;
}

const model = await load(bundle);
const keys = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
console.error("Press Enter to talk, and again to stop.");
while (!(await keys.next()).done) {
  const stream = await model.stream({ dictation: true });
  const child = spawn(recorder, flags, { stdio: ["ignore", "pipe", "inherit"] });
  const release = keys.next().then((key) => key.done || child.kill());
  const [text] = await Promise.all([transcribe(stream), feed(child.stdout, stream), release]);
  console.log(text);
  stream.close();
}
