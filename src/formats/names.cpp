#include "formats/names.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <unordered_set>

#include "base/refuse.hpp"

namespace bellmanite::detail {
namespace {

constexpr std::string_view kEscaped = "esc__";

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_alphanumeric(char c) { return is_letter(c) || (c >= '0' && c <= '9'); }

void append_hex(std::string& text, std::string_view before, unsigned char byte) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  text.append(before).append({kDigits[byte >> 4], kDigits[byte & 15]});
}

bool is_plain(std::string_view name, Spelling spelling) {
  if (name.empty() || name.starts_with(kEscaped) || name == kTerminal || name == kMinimize ||
      name == kStartReward || name.starts_with(kDiscount) || is_reserved(name, spelling)) {
    return false;
  }
  if (spelling == Spelling::kDrn) {
    return name.find_first_of("\"[]{}!@/\x7F") == std::string_view::npos &&
           std::ranges::all_of(name, [](unsigned char c) { return c > ' '; });
  }
  const bool is_prism = spelling == Spelling::kPrism;
  return (is_letter(name[0]) || (is_prism && name[0] == '_')) &&
         std::ranges::all_of(name, [&](char c) {
           return is_alphanumeric(c) || c == '_' || (!is_prism && c == '-');
         });
}

/// The length of the character that `text` begins with, or 0 if that is not UTF-8.
std::size_t character_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  const unsigned char lead = byte(0);
  if (lead < 0x80) return 1;
  const std::size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  const int low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  const int high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  if (byte(1) < low || byte(1) > high) return 0;
  for (std::size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xC0) != 0x80) return 0;
  }
  return length;
}

std::string as_utf8(std::string_view bytes, bool without_controls) {
  std::string text;
  while (!bytes.empty()) {
    const std::size_t length = character_length(bytes);
    if (length == 0 || (without_controls && static_cast<unsigned char>(bytes[0]) < ' ')) {
      append_hex(text, "\\x", bytes[0]);
    } else {
      text += bytes.substr(0, length);
    }
    bytes.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return text;
}

/// The integer or the tuple that prints as `name`.
std::optional<Label> numeric_label(std::string_view name) {
  Label::Tuple numbers;
  const char* const end = name.data() + name.size();
  for (const char* at = name.data(); at != end;) {
    if (std::string_view("(, )").find(*at) != std::string_view::npos) {
      ++at;
      continue;
    }
    const auto [after, error] = std::from_chars(at, end, numbers.emplace_back());
    if (error != std::errc()) return std::nullopt;
    at = after;
  }
  if (numbers.empty()) return std::nullopt;
  Label label = name[0] == '(' ? Label(std::move(numbers)) : Label(numbers[0]);
  return label.text() == name ? std::optional(std::move(label)) : std::nullopt;
}

}  // namespace

bool is_reserved(std::string_view word, Spelling spelling) {
  constexpr std::string_view kPrism[] = {"A",          "bool",
                                         "C",          "clock",
                                         "const",      "ctmc",
                                         "ctmdp",      "double",
                                         "dtmc",       "E",
                                         "endinit",    "endinvariant",
                                         "endmodule",  "endobservables",
                                         "endrewards", "endsystem",
                                         "F",          "false",
                                         "filter",     "formula",
                                         "func",       "G",
                                         "global",     "I",
                                         "init",       "int",
                                         "invariant",  "label",
                                         "lts",        "max",
                                         "mdp",        "min",
                                         "module",     "nondeterministic",
                                         "observable", "observables",
                                         "of",         "P",
                                         "Pmax",       "Pmin",
                                         "pomdp",      "popta",
                                         "prob",       "probabilistic",
                                         "pta",        "R",
                                         "rate",       "rewards",
                                         "Rmax",       "Rmin",
                                         "S",          "stochastic",
                                         "system",     "true",
                                         "U",          "W",
                                         "X"};
  constexpr std::string_view kCassandra[] = {
      "discount", "values", "states", "actions", "observations", "start", "include", "exclude",
      "T",        "O",      "R",      "uniform", "identity",     "reset", "reward",  "cost"};
  if (spelling == Spelling::kDrn) return word == "__NOLABEL__";
  const auto words = spelling == Spelling::kPrism ? std::span<const std::string_view>(kPrism)
                                                  : std::span<const std::string_view>(kCassandra);
  return std::ranges::find(words, word) != words.end();
}

std::string spelled(std::string_view name, Spelling spelling) {
  if (is_plain(name, spelling)) return std::string(name);
  std::string word(kEscaped);
  for (const char c : name) {
    if (is_alphanumeric(c)) {
      word += c;
    } else {
      append_hex(word, "_", c);
    }
  }
  return word;
}

std::vector<std::string> spelled(const Labels& labels, Spelling spelling, std::string_view noun) {
  std::vector<std::string> words(labels.size());
  std::unordered_set<std::string_view> seen(words.size());
  for (std::int32_t position = 0; position < labels.size(); ++position) {
    words[position] = spelled(labels[position].text(), spelling);
    if (!seen.insert(words[position]).second) {
      refuse("two {}s would both be written as {}", noun, labels[position].text());
    }
  }
  return words;
}

std::string name_of(std::string_view word) {
  if (!word.starts_with(kEscaped)) return as_utf8(word, false);
  std::string bytes;
  for (std::size_t at = kEscaped.size(); at < word.size(); ++at) {
    auto byte = static_cast<unsigned char>(word[at]);
    if (byte == '_') {
      const char* digits = word.data() + at + 1;
      at += 2;
      if (at >= word.size() || std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) {
        return as_utf8(word, false);
      }
    }
    bytes += static_cast<char>(byte);
  }
  return as_utf8(bytes, false);
}

std::string shown(std::string_view word) {
  constexpr std::size_t kLongest = 40;
  return as_utf8(word.substr(0, kLongest), true) + (word.size() > kLongest ? "..." : "");
}

std::vector<Label> labels_of(std::vector<std::string> names) {
  std::vector<Label> labels;
  labels.reserve(names.size());
  for (const std::string& name : names) {
    std::optional<Label> label = numeric_label(name);
    if (!label || (name[0] == '(') != (names[0][0] == '(')) {
      return {std::make_move_iterator(names.begin()), std::make_move_iterator(names.end())};
    }
    labels.push_back(std::move(*label));
  }
  return labels;
}

void Dictionary::look_up(std::string_view word) {
  const auto [entry, is_new] = codes_.try_emplace(word, static_cast<std::int32_t>(words_.size()));
  if (is_new) {
    words_.push_back(word);
    follower_.push_back(entry->second);
  }
  follower_[last_] = entry->second;
}

std::vector<std::int32_t> Dictionary::absorb(const Dictionary& other) {
  std::vector<std::int32_t> codes;
  codes.reserve(other.words_.size());
  for (const std::string_view word : other.words_) codes.push_back(code(word));
  return codes;
}

std::vector<std::string> Dictionary::names() const {
  std::vector<std::string> all;
  all.reserve(words_.size());
  for (const std::string_view word : words_) all.push_back(name_of(word));
  return all;
}

}  // namespace bellmanite::detail
