#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace bellmanite {

/// A position in `Mdp::states()`.
using StateIndex = std::int32_t;
/// A position in `Mdp::actions()`.
using ActionIndex = std::int32_t;
/// A position among all state-action pairs, which are sorted by state and then by action.
using PairIndex = std::int64_t;

/// What a policy holds for a terminal state.
inline constexpr ActionIndex kNoAction = -1;

/// The name of a state or an action: `7`, `"lobby"` or `{2, 3}`.
class Label {
 public:
  using Tuple = std::vector<std::int64_t>;
  using Value = std::variant<std::int64_t, std::string, Tuple>;

  template <std::integral Integer>
  Label(Integer number) : value_(static_cast<std::int64_t>(number)) {}
  Label(std::string text) : value_(std::move(text)) {}
  Label(const char* text) : value_(std::string(text)) {}
  Label(Tuple tuple) : value_(std::move(tuple)) {}
  Label(std::initializer_list<std::int64_t> tuple) : value_(Tuple(tuple)) {}

  [[nodiscard]] const Value& value() const { return value_; }
  /// `7`, `lobby` or `(2, 3)`.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::size_t hash() const;

  friend bool operator==(const Label&, const Label&) = default;

 private:
  Value value_;
};

/// An immutable list of distinct labels, cheap to copy. A vector with duplicates is an InputError.
class Labels {
 public:
  Labels() = default;
  /// The integers 0..count-1, which take no memory.
  static Labels range(std::int32_t count);
  explicit Labels(std::vector<Label> labels);
  /// Made on demand, so they take no memory until one is looked for. Not checked for duplicates.
  static Labels computed(std::int32_t count, std::function<Label(std::int32_t)> label_at);

  [[nodiscard]] std::int32_t size() const { return size_; }
  /// Whether every label is its own position.
  [[nodiscard]] bool is_range() const { return table_ == nullptr; }
  [[nodiscard]] Label operator[](std::int32_t position) const;
  /// The first position of `label`. Constant time, after one pass on the first call.
  [[nodiscard]] std::optional<std::int32_t> find(const Label& label) const;

 private:
  struct Table;
  std::int32_t size_ = 0;
  std::shared_ptr<Table> table_;
};

}  // namespace bellmanite

template <>
struct std::hash<bellmanite::Label> {
  std::size_t operator()(const bellmanite::Label& label) const { return label.hash(); }
};
