#include <algorithm>
#include <vector>

#include "backend/coreml/units.h"
#include "support.h"

namespace harken::coreml {
namespace {

// A Mac on which only some units can load a program.
struct Mac {
  std::vector<Units> working;
  std::vector<Units> tried;
  std::string said;

  void load(std::string_view suffix) {
    const UnitChoice choice(parse_units(suffix).value_or(Units::all),
                            [&](const auto& text) { said += text; });
    choice.load("decoder", [&](Units units) -> std::optional<std::string> {
      tried.push_back(units);
      if (std::ranges::count(working, units) > 0) return std::nullopt;
      return "error -14";
    });
  }
};

TEST_CASE("Core ML falls back from the Neural Engine to the GPU, and says so") {
  Mac sound{{Units::neural_engine, Units::gpu}};
  sound.load("");
  CHECK(sound.tried == std::vector{Units::neural_engine});
  CHECK(sound.said.empty());

  Mac faulty{{Units::gpu}};
  faulty.load("");
  CHECK(faulty.tried == std::vector{Units::neural_engine, Units::gpu});
  CHECK(doctest::String(faulty.said.c_str()) ==
        doctest::Contains("(error -14), so it runs on the GPU"));
  CHECK_THROWS_WITH(Mac().load(""), doctest::Contains("or the GPU (error -14)"));
}

TEST_CASE("Core ML keeps to the units that are asked for") {
  Mac mac{{Units::gpu}};
  mac.load(":gpu");
  CHECK_THROWS_WITH(mac.load(":ane"), doctest::Contains("error -14"));
  CHECK(mac.tried == std::vector{Units::gpu, Units::neural_engine});
  CHECK_FALSE(parse_units(":tpu").has_value());
}

}  // namespace
}  // namespace harken::coreml
