#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "audio/source.h"
#include "model/model.h"
#include "options/options.h"

namespace harken {

// The code and probability of each language that the options allow, the likeliest first. Empty if
// nobody speaks. It reads only as far as it takes to be sure.
std::vector<std::pair<std::string, double>> detect_language(Model& model, Options options,
                                                            std::unique_ptr<AudioSource> source,
                                                            std::function<void()> poll);

}  // namespace harken
