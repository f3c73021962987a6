#include "bellmanite/labels.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <mutex>
#include <string_view>
#include <unordered_map>

#include "base/refuse.hpp"

namespace bellmanite {

std::string Label::text() const {
  if (const auto* number = std::get_if<std::int64_t>(&value_)) return std::to_string(*number);
  if (const auto* text = std::get_if<std::string>(&value_)) return *text;
  return fmt::format("({})", fmt::join(std::get<Tuple>(value_), ", "));
}

std::size_t Label::hash() const {
  if (const auto* number = std::get_if<std::int64_t>(&value_)) return *number;
  if (const auto* text = std::get_if<std::string>(&value_)) return std::hash<std::string>()(*text);
  const auto& tuple = std::get<Tuple>(value_);
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(tuple.data()), tuple.size() * sizeof(std::int64_t)});
}

struct Labels::Table {
  std::function<Label(std::int32_t)> label_at;
  std::vector<Label> labels;
  std::once_flag indexed;
  std::unordered_map<std::reference_wrapper<const Label>, std::int32_t, std::hash<Label>,
                     std::equal_to<Label>>  // NOLINT(modernize-use-transparent-functors)
      positions;
};

Labels Labels::range(std::int32_t count) {
  if (count < 0) detail::refuse("the number of labels is {}", count);
  Labels labels;
  labels.size_ = count;
  return labels;
}

Labels::Labels(std::vector<Label> labels) : size_(static_cast<std::int32_t>(labels.size())) {
  if (labels.size() > std::numeric_limits<std::int32_t>::max()) {
    detail::refuse("there are {} labels, and the limit is 2^31 - 1", labels.size());
  }
  std::int32_t in_place = 0;
  while (in_place < size_ && labels[in_place] == Label(in_place)) ++in_place;
  if (in_place == size_) return;
  table_ = std::make_shared<Table>();
  table_->labels = std::move(labels);
  const std::vector<Label>& listed = table_->labels;
  // Labels that ascend are distinct, which spares most large models the index.
  const auto out_of_order = [](const Label& left, const Label& right) {
    return left.value() >= right.value();
  };
  if (std::ranges::adjacent_find(listed, out_of_order) == listed.end()) return;
  for (std::int32_t position = 0; position < size_; ++position) {
    if (const std::int32_t first = find(listed[position]).value_or(position); first != position) {
      detail::refuse("the label {} is at both position {} and {}", listed[position].text(), first,
                     position);
    }
  }
}

Labels Labels::computed(std::int32_t count, std::function<Label(std::int32_t)> label_at) {
  Labels labels = range(count);
  labels.table_ = std::make_shared<Table>();
  labels.table_->label_at = std::move(label_at);
  return labels;
}

Label Labels::operator[](std::int32_t position) const {
  if (position < 0 || position >= size_) {
    detail::refuse("there is no label at position {}, of {}", position, size_);
  }
  if (is_range()) return position;
  return table_->label_at ? table_->label_at(position) : table_->labels[position];
}

std::optional<std::int32_t> Labels::find(const Label& label) const {
  if (is_range()) {
    const auto* number = std::get_if<std::int64_t>(&label.value());
    if (number == nullptr || *number < 0 || *number >= size_) return std::nullopt;
    return static_cast<std::int32_t>(*number);
  }
  std::call_once(table_->indexed, [this] {
    for (std::int32_t i = 0; table_->label_at && i < size_; ++i) {
      table_->labels.push_back(table_->label_at(i));
    }
    table_->positions.reserve(size_);
    for (std::int32_t i = 0; i < size_; ++i) table_->positions.emplace(table_->labels[i], i);
  });
  const auto found = table_->positions.find(label);
  if (found == table_->positions.end()) return std::nullopt;
  return found->second;
}

}  // namespace bellmanite
