#pragma once

// A model family for tests, and the smallest example of one. It has no network: it reads what is
// said from the audio of speech.h. tests/support/scripted_family.py compiles its bundle.

#include "model/model.h"

namespace harken::scripted {

Family family();

}  // namespace harken::scripted
