/* Harken's C interface. docs/sdk.md explains it, and docs/options.md the options.
 *
 *   HarkenModel* model = NULL;
 *   HarkenTranscript* transcript = NULL;
 *   HarkenError* error = harken_model_load("whisper-small", NULL, &model);
 *   if (!error) error = harken_transcribe(model, samples, frames, 16000, 1, NULL, &transcript);
 *   puts(error ? harken_error_message(error) : transcript->text);
 *   harken_error_free(error);
 *   harken_transcript_free(transcript);
 *   harken_model_free(model);
 *
 * Errors     A function that can fail returns NULL, or an error and a NULL result.
 * Ownership  Free each error and result with its own function, in any order; those accept NULL.
 *            No argument need outlive the call, except a callback's `user`.
 * Threads    Any thread may use any object, and several may at once, except that nothing else may
 *            use options while they are set, or any object while it is freed. Callbacks run on the
 *            thread that made the call, and may call Harken.
 * Data       Text and paths are UTF-8. Times are seconds. Samples are interleaved floats with full
 *            scale at 1, and a frame is one sample of each channel.
 * Growth     Later versions add functions, options, kinds of error, and fields at the end of a
 *            record. So only the library makes records, and lists hold pointers to them.
 */
#ifndef HARKEN_HARKEN_H
#define HARKEN_HARKEN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if !defined(_WIN32)
#define HARKEN_API __attribute__((visibility("default")))
#elif defined(HARKEN_BUILDING)
#define HARKEN_API __declspec(dllexport)
#else
#define HARKEN_API __declspec(dllimport)
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct HarkenError HarkenError;
typedef struct HarkenCancel HarkenCancel;
typedef struct HarkenOptions HarkenOptions;
typedef struct HarkenModel HarkenModel;
typedef struct HarkenStream HarkenStream;

/* ---- Records. All that a result points to is read-only, and lives until the result is freed. */

typedef struct HarkenWord {
  const char* text; /* with its leading space and its punctuation */
  double start;
  double end;
  double probability;
  int speaker;              /* from 0, or -1 if speakers were not asked for */
  const char* speaker_name; /* a known speaker's, or SPEAKER_00 and so on; empty if there is none */
  bool heard;               /* false for a word of an aligned text that the recording lacks */
} HarkenWord;

typedef struct HarkenSegment {
  const char* text;
  double start;
  double end;
  int id;
  int speaker;
  const char* language;
  const HarkenWord* const* words; /* none without word_timestamps */
  size_t word_count;
  const int* tokens;
  size_t token_count;
  double temperature; /* these four mean what they do in Whisper */
  double avg_logprob;
  double compression_ratio;
  double no_speech_prob;
  const char* speaker_name;
  const char* model; /* the name of the one that wrote it */
} HarkenSegment;

/* Audio that seemed to hold speech, but gave no credible text. */
typedef struct HarkenDroppedRange {
  double start;
  double end;
  const char* reason;
  int channel;        /* from 0, or -1 unless speakers is "channels" */
  const char* option; /* one that would keep the text if it were null; may be empty */
} HarkenDroppedRange;

typedef struct HarkenSpeakerTurn {
  double start;
  double end;
  int speaker;
  const char* speaker_name;
} HarkenSpeakerTurn;

typedef struct HarkenTranscript {
  const char* text;
  const char* language; /* if not given, empty when nobody spoke */
  double duration;
  const HarkenSegment* const* segments;
  size_t segment_count;
  const HarkenSpeakerTurn* const* turns;
  size_t turn_count;
  const HarkenDroppedRange* const* dropped;
  size_t dropped_count;
  const char* const* warnings;
  size_t warning_count;
  double language_probability; /* 1 if the language was given, and 0 if there is none */
} HarkenTranscript;

/* What one pass over a stream found. docs/live.md explains the fields. */
typedef struct HarkenUpdate {
  const char* confirmed;  /* by this pass; never taken back */
  const char* hypothesis; /* all the tentative text after it */
  const char* language;   /* empty unless it was given or has been detected */
  double time;
  double lag;
  bool utterance_ended;
  const HarkenWord* const* words;
  size_t word_count;
  const HarkenWord* const* hypothesis_words;
  size_t hypothesis_word_count;
  const HarkenSegment* const* segments;
  size_t segment_count;
  const HarkenDroppedRange* const* dropped;
  size_t dropped_count;
  const char* const* warnings; /* about the options, or that the model cannot keep up */
  size_t warning_count;
  double speech_since; /* when the utterance under way began, or -1 between utterances */
} HarkenUpdate;

typedef struct HarkenModelInfo {
  const char* name;
  const char* family;
  const char* precision;
  const char* const* languages; /* their codes; none if the checkpoint does not say */
  size_t language_count;
  bool detects_language;
  bool translates;
} HarkenModelInfo;

typedef struct HarkenLanguage {
  const char* code;
  double probability;
} HarkenLanguage;

/* The likeliest first, and none if nobody speaks. */
typedef struct HarkenLanguages {
  const HarkenLanguage* const* languages;
  size_t language_count;
} HarkenLanguages;

/* One subtitle. */
typedef struct HarkenCue {
  double start;
  double end;
  const char* const* lines;
  size_t line_count;
  const char* speaker_name; /* empty if there is none */
} HarkenCue;

typedef struct HarkenCues {
  const HarkenCue* const* cues;
  size_t cue_count;
  const char* const* warnings; /* about limits that could not be met */
  size_t warning_count;
} HarkenCues;

/* One run of a stage. docs/profiling.md lists the stages and the counters. */
typedef struct HarkenSpan {
  const char* name;
  double start; /* since profiling began */
  double duration;
  int thread;       /* numbered from 0 as they appear */
  double cpu;       /* the seconds of it for which that thread ran */
  const char* call; /* such as "stream 3" */
} HarkenSpan;

typedef struct HarkenCounter {
  const char* name;
  int64_t value;
} HarkenCounter;

typedef struct HarkenProfile {
  const HarkenSpan* const* spans;
  size_t span_count;
  const HarkenCounter* const* counters;
  size_t counter_count;
} HarkenProfile;

/* ---- Errors */

typedef enum HarkenErrorKind {
  HARKEN_OK = 0,              /* the error is NULL */
  HARKEN_ERROR_AUDIO = 1,     /* the audio is unusable, or a stream has too much waiting */
  HARKEN_ERROR_MODEL = 2,     /* a bundle or drafter is missing, damaged or too new */
  HARKEN_ERROR_OPTION = 3,    /* an option or argument is wrong */
  HARKEN_ERROR_CANCELLED = 4, /* by a HarkenCancel or a callback */
  HARKEN_ERROR_RUNTIME = 5    /* anything else, such as no ONNX Runtime or no memory */
} HarkenErrorKind;

HARKEN_API HarkenErrorKind harken_error_kind(const HarkenError* error);
/* Lives as long as the error. */
HARKEN_API const char* harken_error_message(const HarkenError* error);
HARKEN_API void harken_error_free(HarkenError* error);

/* ---- The library */

/* Such as "0.2.0". Not to be freed. */
HARKEN_API const char* harken_version(void);

/* Loads ONNX Runtime from this file, or from beside libharken if it is NULL. Loading the first
 * model does the latter automatically. After one success, calls do nothing. Loading sets
 * ORT_DISABLE_TELEMETRY, so do it before other threads may read the environment. */
HARKEN_API HarkenError* harken_load_runtime(const char* library);

HARKEN_API void harken_text_free(char* text);

/* ---- Cancellation. Once it is requested, the calls and streams whose options had it fail with
 * HARKEN_ERROR_CANCELLED, now and later. They check ten times a second. */

HARKEN_API HarkenError* harken_cancel_create(HarkenCancel** cancel);
HARKEN_API void harken_cancel_request(HarkenCancel* cancel);
HARKEN_API void harken_cancel_free(HarkenCancel* cancel);

/* ---- Options. NULL stands for the defaults. The function that takes them checks names, types and
 * ranges, and refuses an option that does not apply to it. */

/* Both return true to go on, and false to cancel. */
typedef bool (*HarkenProgressCallback)(void* user, double seconds_done);
typedef bool (*HarkenSegmentCallback)(void* user, const HarkenSegment* segment);

HARKEN_API HarkenError* harken_options_create(HarkenOptions** options);
HARKEN_API HarkenError* harken_options_set_bool(HarkenOptions* options, const char* name,
                                                bool value);
HARKEN_API HarkenError* harken_options_set_int(HarkenOptions* options, const char* name,
                                               int64_t value);
HARKEN_API HarkenError* harken_options_set_double(HarkenOptions* options, const char* name,
                                                  double value);
/* NULL is Python's None, which turns a threshold or the drafter off. */
HARKEN_API HarkenError* harken_options_set_string(HarkenOptions* options, const char* name,
                                                  const char* value);
/* For lists, such as "[0, 0.2]". */
HARKEN_API HarkenError* harken_options_set_json(HarkenOptions* options, const char* name,
                                                const char* value);
/* Labels that person by name, in transcribing and streams. Give a few seconds in which only they
 * speak; the call that takes the options says if the sample is unfit. */
HARKEN_API HarkenError* harken_options_add_known_speaker(HarkenOptions* options, const char* name,
                                                         const float* samples, size_t frames,
                                                         int sample_rate, int channels);
/* The same with a voice from harken_measure_voice, which no call has to measure again. */
HARKEN_API HarkenError* harken_options_add_voice(HarkenOptions* options, const char* name,
                                                 const char* voice);
/* For loading, transcribing and streams. NULL removes it. */
HARKEN_API HarkenError* harken_options_set_cancel(HarkenOptions* options,
                                                  const HarkenCancel* cancel);
/* These two are for transcribing and aligning. A segment lives until its callback returns. */
HARKEN_API HarkenError* harken_options_on_progress(HarkenOptions* options,
                                                   HarkenProgressCallback callback, void* user);
HARKEN_API HarkenError* harken_options_on_segment(HarkenOptions* options,
                                                  HarkenSegmentCallback callback, void* user);
HARKEN_API void harken_options_free(HarkenOptions* options);

/* ---- Models. Calls and streams on one model share its weights and take turns on its threads. */

/* `bundle` is a folder that `harken compile` made, or the `model` of `harken package`. Its files
 * must not change while it is loaded. */
HARKEN_API HarkenError* harken_model_load(const char* bundle, const HarkenOptions* options,
                                          HarkenModel** model);
/* Lives as long as the model, and is not to be freed. */
HARKEN_API const HarkenModelInfo* harken_model_info(const HarkenModel* model);
/* The model's memory is released once its streams have been freed too. */
HARKEN_API void harken_model_free(HarkenModel* model);

/* ---- Recordings */

HARKEN_API HarkenError* harken_transcribe(HarkenModel* model, const float* samples, size_t frames,
                                          int sample_rate, int channels,
                                          const HarkenOptions* options,
                                          HarkenTranscript** transcript);

/* Writes up to `frames` frames, and returns how many: 0 at the end, or below 0 on failure. */
typedef ptrdiff_t (*HarkenReadCallback)(void* user, float* samples, size_t frames);

/* Reads as it goes, so a recording of any length needs little memory. */
HARKEN_API HarkenError* harken_transcribe_reader(HarkenModel* model, HarkenReadCallback read,
                                                 void* user, int sample_rate, int channels,
                                                 const HarkenOptions* options,
                                                 HarkenTranscript** transcript);

/* These time every word of a known text, which they keep as it is written. A text that is not the
 * recording's is HARKEN_ERROR_AUDIO. */
HARKEN_API HarkenError* harken_align(HarkenModel* model, const float* samples, size_t frames,
                                     int sample_rate, int channels, const char* text,
                                     const HarkenOptions* options, HarkenTranscript** transcript);
HARKEN_API HarkenError* harken_align_reader(HarkenModel* model, HarkenReadCallback read, void* user,
                                            int sample_rate, int channels, const char* text,
                                            const HarkenOptions* options,
                                            HarkenTranscript** transcript);
/* Listens only as long as it takes to be sure. Its options are `languages`, `start` and `end`. */
HARKEN_API HarkenError* harken_detect_language(HarkenModel* model, const float* samples,
                                               size_t frames, int sample_rate, int channels,
                                               const HarkenOptions* options,
                                               HarkenLanguages** languages);
HARKEN_API void harken_languages_free(HarkenLanguages* languages);
/* Adds speakers to this model's transcript of the samples, which must have word times, and no
 * corrections yet. */
HARKEN_API HarkenError* harken_label_speakers(HarkenModel* model, const float* samples,
                                              size_t frames, int sample_rate, int channels,
                                              const HarkenTranscript* transcript,
                                              const HarkenOptions* options,
                                              HarkenTranscript** labelled);
/* Measures a few seconds in which one person speaks. The voice is JSON, which you may save. It
 * serves every model with the same speaker model. Free it with harken_text_free. */
HARKEN_API HarkenError* harken_measure_voice(HarkenModel* model, const float* samples,
                                             size_t frames, int sample_rate, int channels,
                                             const HarkenOptions* options, char** voice);
/* The JSON of `harken transcribe`, to save and to read again. When it is read, the words follow any
 * edits to a segment's text or times. Free `json` with harken_text_free. */
HARKEN_API HarkenError* harken_transcript_to_json(const HarkenTranscript* transcript, char** json);
HARKEN_API HarkenError* harken_transcript_from_json(const char* json,
                                                    HarkenTranscript** transcript);
/* A copy in which the segment at that index has a new text, a new speaker's name, or both; NULL
 * keeps either. Unchanged words keep their times. An empty text removes the segment. */
HARKEN_API HarkenError* harken_transcript_correct(const HarkenTranscript* transcript,
                                                  size_t segment, const char* text,
                                                  const char* speaker_name,
                                                  HarkenTranscript** corrected);
HARKEN_API void harken_transcript_free(HarkenTranscript* transcript);

/* `segments` come from transcripts or updates, and `format` is "srt" or "vtt". Free the result with
 * harken_text_free. */
HARKEN_API HarkenError* harken_subtitles(const HarkenSegment* const* segments, size_t count,
                                         const char* format, const HarkenOptions* options,
                                         char** text);
/* The same subtitles as data. */
HARKEN_API HarkenError* harken_cues(const HarkenSegment* const* segments, size_t count,
                                    const HarkenOptions* options, HarkenCues** cues);
HARKEN_API void harken_cues_free(HarkenCues* cues);

/* ---- Live audio */

HARKEN_API HarkenError* harken_stream_open(HarkenModel* model, int sample_rate, int channels,
                                           const HarkenOptions* options, HarkenStream** stream);
/* Buffers all the samples, or none. It never waits for inference, but does allocate and lock. */
HARKEN_API HarkenError* harken_stream_feed(HarkenStream* stream, const float* samples,
                                           size_t frames);
/* Says that no more audio will come. The stream then confirms the rest, and is finished. */
HARKEN_API HarkenError* harken_stream_end(HarkenStream* stream);
/* Sleeps until an update is due, and makes passes until one has news. The update is NULL if
 * `timeout` seconds pass first, or if the stream is finished. Below 0, there is no timeout. */
HARKEN_API HarkenError* harken_stream_next(HarkenStream* stream, double timeout,
                                           HarkenUpdate** update);
HARKEN_API bool harken_stream_finished(const HarkenStream* stream);
/* Replaces them, from the next update on. */
HARKEN_API HarkenError* harken_stream_set_hotwords(HarkenStream* stream, const char* const* terms,
                                                   size_t count);
/* The rest is for a caller who chooses when to make passes.
 * Seconds of audio that no update has processed yet, and seconds to collect before the next. */
HARKEN_API double harken_stream_backlog(const HarkenStream* stream);
HARKEN_API double harken_stream_interval(const HarkenStream* stream);
/* One pass over what has arrived, up to 30 s of it. */
HARKEN_API HarkenError* harken_stream_update(HarkenStream* stream, HarkenUpdate** update);
/* Ends the audio, and confirms the rest. */
HARKEN_API HarkenError* harken_stream_finish(HarkenStream* stream, HarkenUpdate** update);
HARKEN_API void harken_update_free(HarkenUpdate* update);
HARKEN_API void harken_stream_free(HarkenStream* stream);

/* ---- Profiling, of all calls and streams on a model. It has one profile at a time. */

HARKEN_API HarkenError* harken_profile_start(HarkenModel* model);
/* The same, but it also times each operator, which slows the model. */
HARKEN_API HarkenError* harken_profile_start_operators(HarkenModel* model);
HARKEN_API HarkenError* harken_profile_stop(HarkenModel* model, HarkenProfile** profile);
/* A Chrome trace, which Perfetto opens. Free it with harken_text_free. */
HARKEN_API HarkenError* harken_profile_trace(const HarkenProfile* profile, char** text);
/* JSON with the causes of each word's delay, and the table of operators. Free it likewise. */
HARKEN_API HarkenError* harken_profile_report(const HarkenProfile* profile, char** json);
HARKEN_API void harken_profile_free(HarkenProfile* profile);

#ifdef __cplusplus
}
#endif

#endif /* HARKEN_HARKEN_H */
