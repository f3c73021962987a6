#pragma once

// How labels and names are spelled in text formats, in both directions.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "bellmanite/labels.hpp"

namespace bellmanite::detail {

/// Opens a comment that holds what a format has no place for.
inline constexpr std::string_view kNote = "bellmanite:";
/// The state sets that mark where to start, and terminal states that were written as a loop.
inline constexpr std::string_view kInitial = "init";
inline constexpr std::string_view kTerminal = "__terminal__";
/// Explicit files have no comments. Labels that hold nowhere say that the rewards are costs, and
/// give the discount, as in __discount__0_95. A state reward holds uneven start probabilities.
inline constexpr std::string_view kMinimize = "__minimize__";
inline constexpr std::string_view kDiscount = "__discount__";
inline constexpr std::string_view kStartReward = "__start__";

/// Which names a format takes as they are.
enum class Spelling : std::uint8_t { kDrn, kPrism, kCassandra };

bool is_reserved(std::string_view word, Spelling spelling);

/// The name if the format takes it. Otherwise esc__ and the name, with _HH for each byte that is
/// neither letter nor digit: esc__north_20east.
std::string spelled(std::string_view name, Spelling spelling);
/// Of each label. Refuses two that would be the same. `noun` is as in "state".
std::vector<std::string> spelled(const Labels& labels, Spelling spelling, std::string_view noun);

/// Undoes `spelled`. A byte that is no part of UTF-8 becomes \xHH.
std::string name_of(std::string_view word);
/// The start of a word, fit for a message.
std::string shown(std::string_view word);

/// Integers if all of the names are, or else tuples of integers if all are, or else text.
std::vector<Label> labels_of(std::vector<std::string> names);

/// Numbers words in their order of first appearance. It only views them.
class Dictionary {
 public:
  std::int32_t code(std::string_view word) {
    // Words come round in the same order, which spares most of the hashing.
    if (words_.empty() || words_[follower_[last_]] != word) look_up(word);
    return last_ = follower_[last_];
  }
  /// Takes in the words of `other`, and returns the code here of each.
  std::vector<std::int32_t> absorb(const Dictionary& other);
  /// `name_of` each word.
  [[nodiscard]] std::vector<std::string> names() const;

 private:
  void look_up(std::string_view word);

  std::vector<std::string_view> words_;
  std::vector<std::int32_t> follower_;
  std::int32_t last_ = 0;
  std::unordered_map<std::string_view, std::int32_t> codes_;
};

}  // namespace bellmanite::detail
