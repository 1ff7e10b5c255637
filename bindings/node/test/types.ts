// Only compiled, to check index.d.ts as an app would use it.

import { correct, cues, HarkenError, load, type Transcript } from "harken";

const model = await load("model", { threads: 2 });
const transcript: Transcript = await model.transcribe(new Float32Array(), { language: "de", beam_size: 2 });
export const line: string = cues(correct(transcript, 0, { text: "Hallo" }), { max_line_width: 42 })[0].lines[0];
for await (const update of await model.stream({ dictation: true })) update.speech_since?.toFixed();
export const isCancelled = (error: unknown) => error instanceof HarkenError && error.kind === "cancelled";
// @ts-expect-error: samples are floats
model.transcribe(new Int16Array());
