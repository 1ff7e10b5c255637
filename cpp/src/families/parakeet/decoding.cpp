#include "families/parakeet/decoding.h"

#include <array>
#include <utility>

#include "audio/speech_map.h"

namespace harken {
namespace {

// They are tried in turn. A gap is cut from mid-speech, so it starts with the second.
constexpr std::array<Padding, 3> kPaddings{{{}, {1, 1, 0}, {0.25, 0.25, 2e-3F}}};

}  // namespace

ParakeetDecoding::ParakeetDecoding(const ParakeetRecognizer& recognizer, const AudioSpan& audio,
                                   bool is_gap, Call& call)
    : recognizer_(recognizer), audio_(audio), padding_index_(is_gap ? 1 : 0) {
  encode(call);
}

Padding ParakeetDecoding::padding() const {
  return fitted(kPaddings[padding_index_], audio_.samples.size());
}

void ParakeetDecoding::encode(Call& call) {
  encoded_ = call.encode(recognizer_.features(audio_, padding()), {});
}

void ParakeetDecoding::start(const DecodingRequest& request) {
  request_ = request;
  request_.context = {};
  search_ = recognizer_.start(encoded_);
}

std::optional<Verdict> ParakeetDecoding::judge(Call& call) {
  text_ = recognizer_.text_of(*search_, audio_, padding());
  const bool can_pad = padding_index_ + 1 < kPaddings.size() &&
                       fitted(kPaddings[padding_index_ + 1], audio_.samples.size()).lead > 0;
  if (can_pad && text_.tokens.empty() && audio_.map().level() >= Speech::word) {
    ++padding_index_;
    encode(call);
    search_ = recognizer_.start(encoded_);
    return std::nullopt;
  }
  return recognizer_.judge(text_, audio_, request_.expected);
}

std::optional<DecodedText> ParakeetDecoding::read() {
  return recognizer_.read(std::move(text_), audio_, !recognizer_.options().without_timestamps);
}

}  // namespace harken
