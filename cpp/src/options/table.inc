// Every option, as HARKEN_OPTION(name, type, uses, help, default). The struct
// Options, validation, the C interface, the commands' flags and the queue's form all come from this.
// A new option also needs its line in python/harken/options/keywords.py, and in docs/options.md.

HARKEN_OPTION(language, or_none(text()), kAllUses | kAligning,
              "a code, locale or English name; default: detected", )
HARKEN_OPTION(languages, list(text()), kAllUses | kAligning,
              "detect among these only", )
HARKEN_OPTION(main_language, or_none(text()), kFiles | kNoFlag,
              "the language of most of the recording, if known; a passage in another keeps its own", )
HARKEN_OPTION(multilingual, flag(), kAllUses,
              "detect the language of each utterance", false)
HARKEN_OPTION(task, choice("transcribe", "translate"), kAllUses,
              "translate gives English", "transcribe")
HARKEN_OPTION(initial_prompt, text(), kAllUses,
              "text taken to precede the audio", )
HARKEN_OPTION(hotwords, terms(), kAllUses,
              "names and terms to expect", )
HARKEN_OPTION(replacements, replacements(), kAllUses,
              "whole words or phrases, and what to write instead", )
HARKEN_OPTION(dictation, flag(), kFiles | kStreams,
              "obey spoken punctuation, drop fillers, and write numbers and addresses in their usual form", false)
HARKEN_OPTION(dictation_commands, replacements(), kFiles | kStreams,
              "more spoken commands, and what each writes", )

HARKEN_OPTION(start, or_none(seconds(0, 1e9)), kFiles,
              "skip the audio before this", )
HARKEN_OPTION(end, or_none(seconds(0, 1e9)), kFiles,
              "skip the audio after this", )
HARKEN_OPTION(word_timestamps, flag(), kFiles,
              "time every word", false)
HARKEN_OPTION(speakers, speakers(), kAllUses,
              "label speakers: auto, a count, a range such as 2-5, or channels for one speaker a channel", )
HARKEN_OPTION(known_speakers, known_speakers(), kFiles | kStreams | kNoFlag,
              "names, each with a few seconds of that person's voice", )
HARKEN_OPTION(speaker_model, name(), kFiles | kStreams,
              "an ONNX speaker embedding: a file or a hub id; default: CAM++", )
HARKEN_OPTION(segmentation_model, name(), kFiles | kStreams,
              "an ONNX model that finds turns and overlap: a file or a hub id; default: pyannote's", )

HARKEN_OPTION(temperature, list(number(0, 2), 1, 32), kAllUses,
              "tried in turn until the text passes the thresholds", 0, 0.2, 0.4, 0.6, 0.8, 1)
HARKEN_OPTION(beam_size, integer(1, 32), kFiles | kJobs,
              "beams at temperature 0", 1)
HARKEN_OPTION(best_of, integer(1, 32), kAllUses,
              "samples drawn above temperature 0", 5)
HARKEN_OPTION(patience, number(0.1, 10), kFiles | kJobs,
              "beam search ends once this many times its beams have finished", 1)
HARKEN_OPTION(length_penalty, or_none(number(0, 1)), kAllUses,
              "the exponent that ranks beams and samples of different lengths", )
HARKEN_OPTION(seed, integer<int64_t>(0, INT64_MAX), kAllUses,
              "the seed for sampling", 0)
HARKEN_OPTION(condition_on_previous_text, flag(), kAllUses,
              "prompt each window with the text so far", false)
HARKEN_OPTION(suppress_tokens, list(integer(-1, 1 << 20)), kAllUses,
              "ids of tokens never to write; -1 stands for the model's own list", -1)
HARKEN_OPTION(without_timestamps, flag(), kFiles | kJobs,
              "decode no timestamp tokens", false)
HARKEN_OPTION(max_new_tokens, or_none(integer(4, 4096)), kFiles | kJobs,
              "the most tokens in one pass over a window", )

HARKEN_OPTION(compression_ratio_threshold, or_none(number(0, 1e3)), kAllUses,
              "retry text that is more repetitive than this", 2.4)
HARKEN_OPTION(logprob_threshold, or_none(number(-1e3, 1e3)), kAllUses,
              "retry text whose mean log-probability is below this", -1)
HARKEN_OPTION(no_speech_threshold, or_none(number(0, 1)), kAllUses,
              "give no text for doubtful audio whose no-speech score is above this", 0.6)
HARKEN_OPTION(compression_ratio_hallucination_threshold, or_none(number(0, 1e3)), kAllUses,
              "drop text that is more repetitive than this after every retry", 4)

HARKEN_OPTION(vad_filter, flag(), kFiles | kJobs,
              "skip audio that holds no speech", true)
HARKEN_OPTION(vad_threshold, number(0.01, 0.99), kAllUses | kAligning,
              "the detector's probability that counts as speech; lower it for faint voices", 0.5)
HARKEN_OPTION(vad_min_silence, seconds(0.1, 20), kFiles | kJobs,
              "skip only pauses longer than this", 2)
HARKEN_OPTION(vad_padding, seconds(0, 1), kFiles | kJobs,
              "audio kept at each end of a skipped pause", 0.5)
HARKEN_OPTION(silence_cache, flag(), kAllUses | kAligning,
              "encode only a small part of each window's padding", true)
HARKEN_OPTION(drafter, name(), kFiles | kStreams | kAligning,
              "what guesses tokens ahead: auto, none, a drafter's file or a model", "auto")
HARKEN_OPTION(draft_text, text(), kAllUses,
              "what is likely to be said, used only to go faster", )
HARKEN_OPTION(batch_size, integer(1, 256), kFiles,
              "how many of the call's windows are decoded together", 8)
HARKEN_OPTION(urgent, flag(), kFiles | kNoFlag | kAligning,
              "go before the model's ordinary calls", false)

HARKEN_OPTION(hypothesis_model, name(), kStreams,
              "a faster model that writes the hypothesis, while this one confirms", )
HARKEN_OPTION(update_interval, or_none(seconds(0.05, 30)), kStreams,
              "audio between updates, where more uses less power; default: 0.2 to 3, by the model's speed", )
HARKEN_OPTION(end_silence, seconds(0.2, 10), kStreams,
              "the pause that ends an utterance", 0.6)
HARKEN_OPTION(max_backlog, seconds(1, 36000), kStreams | kNoFlag,
              "the most audio that may wait for an update", 600)
HARKEN_OPTION(subtitle_style, or_none(choice("broadcast")), kSubtitles,
              "the usual limits for the language", )
HARKEN_OPTION(max_line_width, or_none(integer(1, 1'000'000'000)), kSubtitles,
              "columns in a subtitle's line", )
HARKEN_OPTION(max_line_count, or_none(integer(1, 1'000'000'000)), kSubtitles,
              "lines in a subtitle", )
HARKEN_OPTION(max_duration, or_none(seconds(0.001, 1e9)), kSubtitles,
              "time a subtitle may show", )
HARKEN_OPTION(min_duration, or_none(seconds(0, 60)), kSubtitles,
              "time a subtitle must show", )
HARKEN_OPTION(max_reading_speed, or_none(number(0.001, 1e9)), kSubtitles,
              "characters a second", )
HARKEN_OPTION(min_gap, or_none(seconds(0, 60)), kSubtitles,
              "time between two subtitles", )
HARKEN_OPTION(speaker_labels, or_none(choice("names", "dashes", "none")), kSubtitles,
              "what shows at a change of speaker", )
