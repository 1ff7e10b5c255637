#include "speakers/embedding.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <string>

#include "base/error.h"
#include "speakers/voice.h"

namespace harken {
namespace {

using Kind = SpeakerFeatures::Kind;

// 1.6 s, on which Resemblyzer was trained.
constexpr size_t kDefaultFrames = 160;
// A larger batch saves little time, and mixes excerpts of different lengths.
constexpr size_t kBatchRows = 8;

// For wideband audio, then for telephone. These and the clustering's constants were tuned together,
// on conversations of LibriSpeech's training and development speakers in five conditions.
constexpr std::array<VoiceScale, 2> kResemblyzerScales{
    {{0.76F, 0.614F, 0.78F, 0.86F, false}, {0.8F, 0.687F, 0.86F, 0.925F, true}}};
constexpr std::array<VoiceScale, 2> kCampplusScales{
    {{0.62F, 0.355F, 0.5F, 0.62F, false}, {0.67F, 0.465F, 0.655F, 0.75F, true}}};

std::string shape_text(const std::vector<int64_t>& shape) {
  std::string text;
  for (const int64_t size : shape) {
    text += (text.empty() ? "" : ", ") + (size < 0 ? "any" : std::to_string(size));
  }
  return "(" + text + ")";
}

Kind features_for(const Network& model, const std::vector<int64_t>& shape) {
  const Kind fbank = model.metadata("window") == "povey" ? Kind::povey_fbank : Kind::kaldi_fbank;
  for (const Kind kind : {Kind::mel_power, fbank}) {
    if (shape.size() == 3 && shape[2] == SpeakerFeatures::bands_of(kind)) return kind;
  }
  throw Error(ErrorKind::model,
              "a speaker model must take (batch, frames, 80) like WeSpeaker's or (batch, frames, "
              "40) like Resemblyzer's, but this one takes " +
                  shape_text(shape));
}

}  // namespace

SpeakerEmbedder::SpeakerEmbedder(Network& model) : SpeakerEmbedder(model, model.input_shape(0)) {}

SpeakerEmbedder::SpeakerEmbedder(Network& model, const std::vector<int64_t>& shape)
    : model_(&model),
      features_(features_for(model, shape)),
      fixed_rows_(shape[0] > 0 ? static_cast<size_t>(shape[0]) : 0),
      frames_(shape[1] > 0 ? static_cast<size_t>(shape[1]) : kDefaultFrames),
      takes_fewer_frames_(shape[1] <= 0 && !is_resemblyzer()) {}

VoiceScale SpeakerEmbedder::scale(bool is_narrowband) const {
  const auto& scales = is_resemblyzer() ? kResemblyzerScales : kCampplusScales;
  return scales[is_narrowband ? 1 : 0];
}

size_t SpeakerEmbedder::excerpt_length() const {
  return (frames_ - 1) * SpeakerFeatures::kFrameStep + SpeakerFeatures::kFrameLength;
}

std::vector<std::vector<float>> SpeakerEmbedder::embed(
    std::span<const std::span<const float>> excerpts, bool mirrors_bands) {
  // Batches of equal size, since a last one of a single row would be slow.
  const size_t batches = (excerpts.size() + kBatchRows - 1) / kBatchRows;
  if (batches == 0) return {};
  const size_t most_rows =
      fixed_rows_ > 0 ? fixed_rows_ : (excerpts.size() + batches - 1) / batches;

  // Excerpts of similar length share a batch.
  std::vector<size_t> order(excerpts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return excerpts[i].size(); });

  std::vector<std::vector<float>> embeddings(excerpts.size());
  for (size_t first = 0; first < order.size(); first += most_rows) {
    const size_t rows = std::min(most_rows, order.size() - first);
    std::vector<std::vector<float>> features(rows);
    for (size_t row = 0; row < rows; ++row) {
      features[row] = features_.compute(excerpts[order[first + row]], mirrors_bands);
    }
    const Tensor batch = make_batch(features);
    const Tensor output = model_->run({&batch, 1}).at(0);
    const size_t size = output.values.size() / batch.shape[0];
    if (embedding_size_ == 0) embedding_size_ = size;
    if (size == 0 || size != embedding_size_ ||
        output.shape != std::vector{batch.shape[0], static_cast<int64_t>(size)}) {
      throw Error(ErrorKind::model, "a speaker model must give (batch, size), but for " +
                                        shape_text(batch.shape) + " this one gives " +
                                        shape_text(output.shape));
    }
    if (!std::isfinite(dot_product(output.values, output.values))) {
      throw Error(ErrorKind::model, "the speaker model gave an embedding that is not finite");
    }
    for (size_t row = 0; row < rows; ++row) {
      embeddings[order[first + row]] =
          unit_vector(std::span(output.values).subspan(row * size, size));
    }
  }
  return embeddings;
}

Tensor SpeakerEmbedder::make_batch(std::span<const std::vector<float>> excerpts) const {
  const size_t rows = std::max(excerpts.size(), fixed_rows_);
  const size_t frames = takes_fewer_frames_
                            ? std::max(excerpts.back().size() / features_.bands(), frames_ / 2)
                            : frames_;
  const size_t row_size = frames * features_.bands();
  Tensor batch{{static_cast<int64_t>(rows), static_cast<int64_t>(frames), features_.bands()},
               std::vector<float>(rows * row_size)};
  for (size_t row = 0; row < excerpts.size(); ++row) {
    // A brief excerpt is repeated, because padding would distort the embedding. Its end comes last,
    // since a recurrent model's output is its final state.
    const std::vector<float>& features = excerpts[row];
    const size_t shift = features.size() - row_size % features.size();
    for (size_t i = 0; i < row_size; ++i) {
      batch.values[row * row_size + i] = features[(i + shift) % features.size()];
    }
  }
  return batch;
}

}  // namespace harken
