#include "subtitles/function_words.h"

#include <array>
#include <string>

namespace harken {
namespace {

// Each word has a space on both sides.
struct FunctionWords {
  std::string_view language;
  std::string_view leading;
  std::string_view opening;
};

constexpr std::array<FunctionWords, 8> kFunctionWords{{
    {"en",
     " a an the my your his its our their mr. mrs. ms. dr. i about across after against among "
     "around as at before "
     "between by during for from in into of on onto over per than through to toward towards under "
     "upon with within without ",
     " and but or so because although though if unless when whenever while where which who that "},
    {"de",
     " der die das den dem des ein eine einen einem einer eines an am auf aus bei beim durch für "
     "gegen in im mit nach ohne "
     "über um unter von vom vor zu zum zur zwischen ",
     " und aber oder denn weil dass wenn als ob obwohl "},
    {"es",
     " el la los las un una unos unas mi su al del a con contra de desde en entre hacia hasta para "
     "por sin sobre ",
     " y pero o porque aunque si cuando que donde "},
    {"fr",
     " le la les un une des du au aux mon ma mes son sa ses ce cette à avec chez dans de en entre "
     "par pour sans sous sur vers ",
     " et mais ou car donc si quand que qui où "},
    {"it",
     " il lo la i gli le un uno una del della dei al alla nel nella a con da di fra in per su tra ",
     " e ma o perché se quando che dove "},
    {"nl", " de het een aan bij door in met naar om op over te tot uit van voor zonder ",
     " en maar of want omdat als dat die "},
    {"pt", " o a os as um uma do da dos das no na nos nas ao à com de em entre para por sem sobre ",
     " e mas ou porque se quando que onde "},
    {"ru", " без в во для до за из к ко на над не о об от по под при про с со у через ",
     " и а но или если когда что чтобы потому который "},
}};

bool is_listed(std::string_view FunctionWords::* list, std::string_view word,
               std::string_view language) {
  for (const FunctionWords& words : kFunctionWords) {
    // Parakeet names no language, and is most often given English.
    if (words.language != (language.empty() ? "en" : language)) continue;
    return (words.*list).find(std::string(" ").append(word).append(" ")) != std::string_view::npos;
  }
  return false;
}

}  // namespace

bool leads_into_next_word(std::string_view word, std::string_view language) {
  return is_listed(&FunctionWords::leading, word, language);
}

bool opens_clause(std::string_view word, std::string_view language) {
  return is_listed(&FunctionWords::opening, word, language);
}

}  // namespace harken
