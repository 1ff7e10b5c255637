#include "families/whisper/device/decoder_run.h"

#include <algorithm>

namespace harken::device {
namespace {

// The inputs of one decoder run: adjacent lanes with the same number of rows each. Padding rows
// write to the spare cell.
class Grid {
 public:
  Grid(BankWork& work, const Layout& layout)
      : first_lane_(work.begin()->first),
        lanes_(work.rbegin()->first - first_lane_ + 1),
        rows_(layout.fixed_rows ? layout.rows : std::min(layout.rows, longest(work))),
        cell_count_(layout.cells),
        tokens_(lanes_ * rows_),
        positions_(lanes_ * rows_),
        cells_(lanes_ * rows_, cell_count_ - 1),
        mask_(lanes_ * rows_ * cell_count_, kMasked) {
    for (auto& [index, lane] : work) {
      const int count = std::min<int>(rows_, lane.rows.size());
      for (int r = 0; r < count; ++r) {
        add({lane.rows[r], (index - first_lane_) * rows_ + r, lane.window->frames()});
      }
      lane.rows.erase(lane.rows.begin(), lane.rows.begin() + count);
    }
    wanted_.resize(std::max<size_t>(wanted_.size(), layout.fixed_rows ? rows_ : 1));
  }

  void run(Bank& bank, const Architecture& architecture) const {
    const int64_t wanted = std::ssize(wanted_);
    const int64_t vocabulary = architecture.vocabulary_size;
    const int64_t width = architecture.width;
    const int64_t heads = std::ssize(architecture.alignment_heads);
    Run run{.program = "decoder",
            .inputs = {{"tokens", {lanes_, rows_}, tokens_.data()},
                       {"positions", {lanes_, rows_}, positions_.data()},
                       {"cells", {lanes_, rows_}, cells_.data()},
                       {"mask", {lanes_, 1, rows_, cell_count_}, mask_.data()},
                       {"wanted", {wanted}, wanted_.data()}},
            .caches = bank.caches.get(),
            .first_lane = first_lane_,
            .lanes = lanes_};
    const auto logits = std::make_unique_for_overwrite<float[]>(wanted * vocabulary);
    std::vector<float> hidden(wanted * width);
    std::vector<float> alignment;
    run.outputs = {{"logits", {wanted, vocabulary}, logits.get()},
                   {"hidden", {wanted, width}, hidden.data()}};
    if (std::ranges::any_of(entries_, [](const Entry& entry) { return entry.row.alignment; })) {
      alignment.resize(lanes_ * heads * rows_ * kWindowFrames);
      run.outputs.push_back({"alignment", {lanes_, heads, rows_, kWindowFrames}, alignment.data()});
    }
    bank.runner->run(run);

    int64_t result = 0;
    for (const auto& [row, place, frames] : entries_) {
      for (int head = 0; row.alignment && head < heads; ++head) {
        const int64_t line = (place / rows_ * heads + head) * rows_ + place % rows_;
        std::copy_n(&alignment[line * kWindowFrames], frames, row.alignment + head * frames);
      }
      if (row.logits == nullptr) continue;
      std::copy_n(&logits[result * vocabulary], vocabulary, row.logits);
      std::copy_n(&hidden[result++ * width], width, row.hidden);
    }
  }

 private:
  struct Entry {
    Row row;
    int place;
    int frames;
  };

  static int longest(const BankWork& work) {
    size_t rows = 0;
    for (const auto& [index, lane] : work) rows = std::max(rows, lane.rows.size());
    return static_cast<int>(rows);
  }

  void add(const Entry& entry) {
    const Token* token = entry.row.token;
    tokens_[entry.place] = token->id;
    positions_[entry.place] = token->position;
    cells_[entry.place] = token->cell;
    for (; token != nullptr; token = token->parent) {
      mask_[entry.place * cell_count_ + token->cell] = 0;
    }
    if (entry.row.logits) wanted_.push_back(entry.place);
    entries_.push_back(entry);
  }

  int first_lane_;
  int lanes_;
  int rows_;
  int cell_count_;
  std::vector<int32_t> tokens_;
  std::vector<int32_t> positions_;
  std::vector<int32_t> cells_;
  std::vector<float> mask_;
  std::vector<int32_t> wanted_;
  std::vector<Entry> entries_;
};

}  // namespace

void run_decoder(BankWork& work, const Layout& layout, const Architecture& architecture) {
  Grid(work, layout).run(*work.begin()->second.lane->bank, architecture);
  std::erase_if(work, [](const auto& entry) { return entry.second.rows.empty(); });
}

}  // namespace harken::device
