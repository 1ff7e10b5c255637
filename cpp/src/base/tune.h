#pragma once
#include <cstdlib>
#include <cmath>
#define TUNE(name, value) [] { const char* v = std::getenv("T_" #name); return v ? static_cast<float>(std::atof(v)) : static_cast<float>(value); }()
