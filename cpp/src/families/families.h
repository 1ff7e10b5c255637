#pragma once

#include <memory>

#include "recognition/recognizer.h"

namespace harken {

// The recognizer of the model's family. The model must outlive it.
std::unique_ptr<const Recognizer> open_recognizer(Model& model, Options options);

}  // namespace harken
