// Times are seconds. Options and fields have the names of Harken's manual and of its JSON.

export class HarkenError extends Error {
  readonly kind: "audio" | "model" | "option" | "cancelled" | "runtime";
}

/** Names the folder of `harken package`, before any other call. The default is `HARKEN_DIR`, or the one that holds this module. */
export function loadLibrary(folder?: string): void;

/** `bundle` is the `model` of `harken package`, or a folder that `harken compile` made. */
export function load(bundle: string, options?: LoadOptions): Promise<Model>;

export interface LoadOptions {
  threads?: number;
  device?: string;
  verify?: boolean;
  drafter_folder?: string | null;
  signal?: AbortSignal;
}

/** The commonest are listed. The library checks all of them. */
export interface StreamOptions {
  /** The default is 16000. */
  sample_rate?: number;
  /** The default is 1. More are interleaved. */
  channels?: number;
  language?: string | null;
  languages?: string[];
  task?: "transcribe" | "translate";
  hotwords?: string | string[];
  replacements?: Record<string, string>;
  dictation?: boolean;
  dictation_commands?: Record<string, string>;
  speakers?: boolean | number | [number, number] | "channels";
  /** Names, each with a voice from `measureVoice`. */
  voices?: Record<string, string>;
  [name: string]: unknown;
}

export interface Options extends StreamOptions {
  word_timestamps?: boolean;
  start?: number;
  end?: number;
  /** Makes the call fail with the kind "cancelled". */
  signal?: AbortSignal;
}

/** Its calls run in the background. Samples have full scale at 1, and must not change or be transferred meanwhile. */
export interface Model {
  readonly info: ModelInfo;
  transcribe(samples: Float32Array, options?: Options): Promise<Transcript>;
  /** Times every word of a known text. */
  align(samples: Float32Array, text: string, options?: Options): Promise<Transcript>;
  /** Adds speakers to this model's transcript of the samples, which must have word times. */
  labelSpeakers(samples: Float32Array, transcript: Transcript, options?: Options): Promise<Transcript>;
  /** The likeliest first, and none if nobody speaks. */
  detectLanguage(samples: Float32Array, options?: Options): Promise<{ code: string; probability: number }[]>;
  /** Measures a few seconds of one person, as text to save and to give in `voices`. */
  measureVoice(samples: Float32Array, options?: Options): Promise<string>;
  stream(options?: StreamOptions): Promise<Stream>;
  /** Cancels the calls under way. Its streams go on, and the memory is freed after the last. */
  close(): void;
}

/** A loop over it yields each update that has news, and ends after `end`. */
export interface Stream extends AsyncIterable<Update> {
  /** Copies the samples, and never waits for inference. */
  feed(samples: Float32Array): void;
  end(): void;
  /** Replaces them, from the next update on. */
  setHotwords(terms: string | string[]): void;
  /** Frees it. A loop that is under way fails with the kind "cancelled". */
  close(): void;
}

export interface ModelInfo {
  name: string;
  family: string;
  precision: string;
  languages: string[];
  detects_language: boolean;
  translates: boolean;
}

export interface TimeSpan {
  start: number;
  end: number;
}

export interface Word extends TimeSpan {
  /** With its leading space and its punctuation. */
  word: string;
  probability: number;
  speaker?: string;
  /** False for a word of an aligned text that the recording lacks. */
  heard?: boolean;
}

export interface Segment extends TimeSpan {
  id: number;
  text: string;
  language: string;
  avg_logprob: number;
  model?: string;
  words?: Word[];
  speaker?: string;
}

/** Audio that seemed to hold speech, but gave no credible text. */
export interface DroppedRange extends TimeSpan {
  reason: string;
}

/** The JSON of `harken transcribe`, so `JSON.stringify` saves it. */
export interface Transcript {
  text: string;
  language: string | null;
  duration: number;
  segments: Segment[];
  turns?: (TimeSpan & { speaker: string })[];
  dropped: DroppedRange[];
  warnings: string[];
}

export interface Update {
  /** New, and never taken back. */
  confirmed: string;
  /** All the tentative text after it. */
  hypothesis: string;
  words: Word[];
  hypothesis_words: Word[];
  segments: Segment[];
  utterance_ended: boolean;
  speech_since: number | null;
  language: string | null;
  time: number;
  lag: number;
  dropped: DroppedRange[];
  warnings: string[];
}

export interface SubtitleLimits {
  subtitle_style?: "broadcast";
  max_line_width?: number;
  max_line_count?: number;
  max_duration?: number;
  min_duration?: number;
  max_reading_speed?: number;
  min_gap?: number;
  speaker_labels?: "names" | "dashes" | "none";
}

export interface Cue extends TimeSpan {
  lines: string[];
  speaker?: string;
}

export function subtitles(transcript: Transcript, format: "srt" | "vtt", limits?: SubtitleLimits): string;
export function cues(transcript: Transcript, limits?: SubtitleLimits): Cue[];
/** A copy in which a segment has a new text or speaker. Unchanged words keep their times. */
export function correct(
  transcript: Transcript,
  segment: number,
  change: { text?: string; speaker?: string },
): Transcript;
