#pragma once

// What the loops of one solve save, so that another can go on from there. The file is
//
//     Header, then for each section: key, size and bytes; then the Digest of all these,
//
// in the machine's byte order. A section belongs to one loop, which finds it again by its key.

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "backends/operator.hpp"
#include "solvers/checkpoint/owned_file.hpp"

namespace bellmanite::detail {

class Checkpoint {
 public:
  using Key = std::uint64_t;
  static constexpr Key kDiscounted = 1;
  static constexpr Key kInduction = 2;
  static constexpr Key kComponents = 3;
  static constexpr Key kTightComponents = 4;

  /// Reads the file at `path`, or begins it, and is `context.checkpoint` while it lives. A file
  /// that is anything but a sound checkpoint of this model and question is refused.
  Checkpoint(const std::string& path, Digest model, Digest question, std::int64_t states,
             const SolveOptions& options, Context& context);
  Checkpoint(const Checkpoint&) = delete;
  Checkpoint& operator=(const Checkpoint&) = delete;
  ~Checkpoint();

  /// Whether it is time to save. Ranks, which have a file each, save together.
  [[nodiscard]] bool due() const {
    return context_.team.ranks().any(context_.monitor.seconds() >= next_time_);
  }
  /// Whether a loop over this many states is a large enough part of the solve to be saved.
  [[nodiscard]] bool is_major(std::int64_t states) const { return 8 * states >= states_; }

  /// Writes the file with this section, from numbers and arrays, and with those that are kept.
  template <typename... Items>
  void save(Key key, const Items&... items) {
    sections_.erase(key);
    write(key, std::array{Bytes(bytes_of(items))...});
  }
  /// The same for a loop that others follow or run within: later files will have the section too.
  template <typename... Items>
  void keep(Key key, const Items&... items) {
    save(key, items...);
    std::vector<std::byte>& kept = sections_[key].bytes;
    (kept.insert(kept.end(), bytes_of(items).begin(), bytes_of(items).end()), ...);
  }
  /// Fills the items from the start of what an earlier solve saved, and says whether it had. A
  /// further call goes on where this one ended.
  template <typename... Items>
  bool restore(Key key, Items&&... items) {
    return read(key, std::array{std::span<std::byte>(bytes_of(items))...});
  }

 private:
  struct Header {
    std::array<char, 24> magic;
    std::uint64_t version;
    std::uint64_t model;
    std::uint64_t question;
  };
  struct Section {
    std::vector<std::byte> bytes;
    /// Of a section that was loaded: how many at its end are still to be restored.
    std::size_t unread = 0;
  };

  void load();
  void write(Key key, std::span<const Bytes> parts);
  bool read(Key key, std::span<const std::span<std::byte>> parts);

  OwnedFile file_;
  Header header_;
  std::int64_t states_;
  std::optional<double> interval_;
  Context& context_;
  std::map<Key, Section> sections_;
  double next_time_ = 0;
  bool holds_work_ = false;
};

/// Saves the values of a loop on an operator that may start from any values at all. It does
/// nothing unless the solve has a checkpoint.
class SavedValues {
 public:
  /// Sets the operator's values, if they were saved.
  SavedValues(std::string_view loop, Operator& op, Context& context);

  void save_if_due() const;
  void save() const;

 private:
  Operator& op_;
  Checkpoint* checkpoint_;
  Checkpoint::Key key_ = 0;
};

}  // namespace bellmanite::detail
