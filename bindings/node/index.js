// Speech recognition with Harken, over its C interface. index.d.ts explains each call.

import { Handle, withOptions } from "./handle.js";
import { countFrames, makeLater, native, take } from "./library.js";
import { readInfo, readLanguages } from "./records.js";
import { Stream } from "./stream.js";
import { makeTranscript, takeText, takeTranscript } from "./transcripts.js";

export { HarkenError, loadLibrary } from "./library.js";
export { correct, cues, subtitles } from "./transcripts.js";

export async function load(bundle, options = {}) {
  return new Model(await withOptions(options, null, (given) => makeLater("model_load", bundle, given)));
}

class Model {
  #handle;

  constructor(pointer) {
    this.#handle = new Handle("model", pointer);
    this.info = readInfo(native("model_info")(pointer));
  }

  async transcribe(samples, options = {}) {
    return takeTranscript(await this.#hear("transcribe", samples, options));
  }

  async align(samples, text, options = {}) {
    return takeTranscript(await this.#hear("align", samples, options, text));
  }

  async labelSpeakers(samples, transcript, options = {}) {
    const given = makeTranscript(transcript);
    try {
      return takeTranscript(await this.#hear("label_speakers", samples, options, given));
    } finally {
      native("transcript_free")(given);
    }
  }

  async detectLanguage(samples, options = {}) {
    return take("languages", await this.#hear("detect_language", samples, options), readLanguages);
  }

  async measureVoice(samples, options = {}) {
    return takeText(await this.#hear("measure_voice", samples, options));
  }

  stream({ sample_rate = 16000, channels = 1, ...options } = {}) {
    return this.#call(options, async (model, given, cancel) => {
      return new Stream(await makeLater("stream_open", model, sample_rate, channels, given), channels, cancel);
    });
  }

  close() {
    this.#handle.close();
  }

  #call(options, work) {
    return this.#handle.use((model) => withOptions(options, this.#handle.closing, (...more) => work(model, ...more)));
  }

  #hear(name, samples, { sample_rate = 16000, channels = 1, ...options }, ...more) {
    const audio = [samples, countFrames(samples, channels), sample_rate, channels];
    return this.#call(options, (model, given) => makeLater(name, model, ...audio, ...more, given));
  }
}
