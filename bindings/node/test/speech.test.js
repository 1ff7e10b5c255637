// tests/native/test_bindings.py runs these, with a folder that holds the speech, a model, and what
// Python made of them.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { correct, cues, load, subtitles } from "harken";

const fixture = (name) => join(process.env.HARKEN_FIXTURES, name);
const expected = (name) => readFileSync(fixture(name), "utf8");
const pcm = readFileSync(fixture("speech.pcm"));
const speech = Float32Array.from({ length: pcm.length / 2 }, (_, i) => pcm.readInt16LE(2 * i) / 32768);
const timed = JSON.parse(expected("timed.json"));
const model = await load(fixture("model"), { threads: 1 });

async function collect(stream) {
  const updates = [];
  for await (const update of stream) updates.push(update);
  return updates;
}

test("a transcript is Python's", async () => {
  const transcript = await model.transcribe(speech, { word_timestamps: true });
  // Node brings its own zlib, which compresses a little differently.
  for (const [i, segment] of transcript.segments.entries())
    segment.compression_ratio = timed.segments[i].compression_ratio;
  assert.deepEqual(transcript, timed);
});

test("a saved transcript is corrected and cut into cues", () => {
  const corrected = correct(timed, 0, { text: `Grüße, ${timed.segments[0].text.trim()}`, speaker: "Ada" });
  assert.equal(corrected.segments[0].words[0].word, " Grüße,");
  assert.equal(cues(corrected)[0].speaker, "Ada");
  const limits = { max_line_width: 20, max_line_count: 1 };
  const srt = subtitles(timed, "srt", limits);
  assert.equal(srt, expected("narrow.srt"));
  assert.deepEqual(
    cues(timed, limits).map((cue) => cue.lines[0]),
    srt
      .trim()
      .split("\n\n")
      .map((cue) => cue.split("\n")[2]),
  );
});

test("a model tells its abilities, the language and the speaker", async () => {
  assert.ok(model.info.languages.includes("de") && model.info.translates);
  assert.equal((await model.detectLanguage(speech))[0].code, "en");
  const labelled = await model.labelSpeakers(speech, timed, { voices: { Ada: await model.measureVoice(speech) } });
  assert.equal(labelled.turns[0].speaker, "Ada");
  assert.equal((await model.align(speech, timed.text)).text.trim(), timed.text.trim());
});

test("a stream gives the file's text, beside more idle ones than Node has threads", async () => {
  const streams = await Promise.all(Array.from({ length: 6 }, () => model.stream({ dictation: true })));
  const [loop, ...idle] = streams.map(collect);
  for (let first = 0; first < speech.length; first += 8000) {
    streams[0].feed(speech.subarray(first, first + 8000));
    await sleep(100);
  }
  streams[0].end();
  const updates = await loop;
  assert.equal(updates.map((update) => update.confirmed).join(""), expected("dictated.txt"));
  const segments = updates.flatMap((update) => update.segments);
  assert.equal(
    segments.flatMap((segment) => segment.words.map((word) => word.word)).join(""),
    expected("dictated.txt"),
  );
  assert.deepEqual([segments[0].language, segments[0].model], ["en", model.info.name]);
  assert.ok(updates.some((update) => update.speech_since !== null) && updates.at(-1).speech_since === null);
  streams[1].setHotwords(["Harken"]);
  for (const stream of streams) stream.close();
  await Promise.all(idle.map((each) => assert.rejects(each, { kind: "cancelled" })));
});

test("closing a model cancels its calls, and spares its streams", async () => {
  const own = await load(fixture("model"));
  const stream = await own.stream();
  const call = own.transcribe(Float32Array.from({ length: 60 * speech.length }, (_, i) => speech[i % speech.length]));
  own.close();
  await assert.rejects(call, { kind: "cancelled" });
  await assert.rejects(own.transcribe(speech), { kind: "cancelled" });
  stream.feed(speech);
  stream.end();
  assert.notEqual((await collect(stream)).at(-1).confirmed, "");
});

test("hundreds of calls wait their turn", async () => {
  const results = await Promise.all(Array.from({ length: 300 }, () => model.transcribe(new Float32Array(1600))));
  assert.deepEqual(new Set(results.map((result) => result.duration)), new Set([0.1]));
});

test("faults are errors of their kind", async () => {
  await assert.rejects(model.transcribe(speech, { colour: 1 }), { kind: "option", message: /colour/ });
  await assert.rejects(model.transcribe(speech, { logprob_threshold: Number.NaN }), { kind: "option" });
  await assert.rejects(model.transcribe(new Int16Array(10)), { kind: "option" });
  await assert.rejects(model.align(speech, "a\0b"), { kind: "option" });
  await assert.rejects(model.transcribe(Float32Array.of(1000)), { kind: "audio" });
  await assert.rejects(model.transcribe(speech, { signal: AbortSignal.abort() }), { kind: "cancelled" });
  await assert.rejects(load(fixture("absent")), { kind: "model", name: "HarkenError" });
});
