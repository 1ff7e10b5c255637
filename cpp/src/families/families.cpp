#include "families/families.h"

#include "families/parakeet/recognizer.h"
#include "families/whisper/recognizer.h"

namespace harken {

std::unique_ptr<const Recognizer> open_recognizer(Model& model, Options options) {
  if (const TransducerShape* shape = model.bundle().transducer()) {
    return std::make_unique<ParakeetRecognizer>(model, *shape, std::move(options));
  }
  return std::make_unique<WhisperRecognizer>(model, std::move(options));
}

}  // namespace harken
