#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "audio/source.h"
#include "jobs/file/channel.h"
#include "speakers/diarizer.h"

namespace harken {

// The transcription of one input. Audio is read only as far as the next window needs.
class Recording {
 public:
  // `speakers` is null unless the options need voices. With `known` segments, nothing is decoded.
  Recording(const Recognizer& recognizer, const SpeakerSetup* speakers,
            std::unique_ptr<AudioSource> source, std::optional<std::vector<Segment>> known = {});

  // Starts or opens a window, or reads a block of audio for one. Returns false if it can do none.
  bool advance(Call& call);
  // Its last window, while that waits for `vote`.
  WindowJob* voter() const { return channels_.front()->voter(); }
  void vote(Call& call);
  // Instead of transcribing: reads until the language is settled, or to the end. Returns null if
  // nobody speaks.
  const LanguageTracker* detect_language(Call& call);

  void list_running(std::vector<WindowJob*>& jobs) const;
  // The segments that have become final. With speaker labels, none is final until the recording is
  // done.
  std::vector<Segment> collect(Call& call);
  double seconds_done() const;
  bool done() const;
  // Valid once `done()`.
  const Summary& summary() const { return summary_; }

 private:
  void add_channel(int64_t position);
  void read();
  bool start_windows();
  void label_voices(Call& call);
  void label_channels(Call& call);
  void report_language();

  const Recognizer& recognizer_;
  std::unique_ptr<AudioSource> source_;  // null once it has ended
  LanguageTracker language_;             // all channels share it
  WrittenLanguages written_;
  std::vector<std::unique_ptr<Channel>> channels_;
  const SpeakerSetup* speakers_;
  std::deque<Diarizer> diarizers_;  // one for each channel, if there are `speakers_`
  bool decodes_;
  std::vector<Segment> segments_;
  int next_id_ = 0;
  Summary summary_;
};

}  // namespace harken
