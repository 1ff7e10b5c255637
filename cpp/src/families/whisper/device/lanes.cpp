#include "families/whisper/device/lanes.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "base/error.h"

namespace harken::device {
namespace {

constexpr auto kIsFree = [](const auto& pointer) { return pointer.expired(); };

}  // namespace

int Lane::room() const { return static_cast<int>(std::ranges::count_if(cells, kIsFree)); }

std::shared_ptr<const Token> Lane::place(int id, const Token* parent) {
  const auto cell = std::ranges::find_if(cells, kIsFree);
  auto token = std::make_shared<const Token>(
      Token{id, parent ? parent->position + 1 : 0, static_cast<int>(cell - cells.begin()), parent});
  *cell = token;
  return token;
}

LanePool::LanePool(std::shared_ptr<Runner> runner, const Layout& layout)
    : runner_(std::move(runner)), most_lanes_(layout.most_lanes()), cells_(layout.cells - 1) {}

std::shared_ptr<Lane> LanePool::acquire() {
  std::erase_if(banks_, kIsFree);
  // Filling the newest bank first lets the others empty, so that a step soon needs one run.
  for (const std::weak_ptr<Bank>& known : std::views::reverse(banks_)) {
    const std::shared_ptr<Bank> bank = known.lock();
    for (int index = 0; bank && index < std::ssize(bank->lanes); ++index) {
      if (bank->lanes[index].expired()) return occupy(bank, index);
    }
  }
  auto bank = std::make_shared<Bank>(Bank{runner_, runner_->new_caches(bank_lanes_), {}});
  bank->lanes.resize(bank_lanes_);
  banks_.push_back(bank);
  return occupy(std::move(bank), 0);
}

std::shared_ptr<Lane> LanePool::occupy(std::shared_ptr<Bank> bank, int index) const {
  auto lane = std::make_shared<Lane>(Lane{std::move(bank), index, false, {}});
  lane->cells.resize(cells_);
  lane->bank->lanes[index] = lane;
  return lane;
}

Lane& Window::lane_with_room(int tokens, LanePool& pool) const {
  for (const std::shared_ptr<Lane>& lane : lanes_) {
    if (lane->room() >= tokens) return *lane;
  }
  std::shared_ptr<Lane> lane = pool.acquire();
  if (lane->room() < tokens) {
    throw Error(ErrorKind::runtime, "a sequence of " + std::to_string(tokens) +
                                        " tokens does not fit the device's cache");
  }
  return *lanes_.emplace_back(std::move(lane));
}

void LaneSlot::keep(int length, std::span<const int> path) {
  for (const int index : path) std::swap(tokens_.at(length++), tokens_.at(index));
  tokens_.resize(length);
}

std::vector<const Token*> LaneSlot::make_room(int tokens, LanePool& pool) {
  if (lane_ != nullptr && lane_->room() >= tokens) return {};
  lane_ = &window_->lane_with_room(length() + tokens, pool);
  std::unordered_map<const Token*, const Token*> copies{{nullptr, nullptr}};
  std::vector<const Token*> moved;
  for (const std::shared_ptr<const Token>& token : std::exchange(tokens_, {})) {
    tokens_.push_back(lane_->place(token->id, copies.at(token->parent)));
    moved.push_back(copies[token.get()] = tokens_.back().get());
  }
  return moved;
}

const Token* LaneSlot::append(const StepRow& row) {
  const int parent = row.parent == StepRow::kPrevious ? length() - 1 : row.parent;
  tokens_.push_back(lane_->place(row.token, parent < 0 ? nullptr : tokens_.at(parent).get()));
  return tokens_.back().get();
}

}  // namespace harken::device
