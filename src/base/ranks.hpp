#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

namespace bellmanite {
class Communicator;
}

namespace bellmanite::detail {

/// The processes that share one call, which is usually just one. Whatever decides where the call
/// goes next passes through here, so that all ranks take the same path.
///
/// Each meeting is the same gather of a short record. So a rank that has failed can stand in at
/// whichever the others come to next, and tell them; and all learn there whether any is out of
/// time.
class Ranks {
 public:
  /// Runs `work` on all ranks. If it throws on any, it throws on all, and with that rank's message.
  void together(Communicator& communicator, const std::function<void()>& work);

  [[nodiscard]] bool alone() const { return communicator_ == nullptr; }
  [[nodiscard]] Communicator& communicator() const { return *communicator_; }

  /// What each rank gave, in their order.
  template <typename T>
  std::vector<T> gather(const T& own) {
    static_assert(std::is_trivially_copyable_v<T> && sizeof(T) <= sizeof(Record::payload));
    std::vector<T> all(1, own);
    if (alone()) return all;
    meet(&own, sizeof(T), Outcome::kWorking);
    all.resize(records_.size(), own);
    for (std::size_t rank = 0; rank < all.size(); ++rank) {
      std::memcpy(static_cast<void*>(&all[rank]), records_[rank].payload.data(), sizeof(T));
    }
    return all;
  }

  /// With +=, in the order of the ranks, so that all get the same bits.
  template <typename T>
  T sum(const T& own) {
    if (alone()) return own;
    std::vector<T> all = gather(own);
    for (std::size_t rank = 1; rank < all.size(); ++rank) all[0] += all[rank];
    return all[0];
  }
  double least(double own) { return alone() ? own : std::ranges::min(gather(own)); }
  double most(double own) { return -least(-own); }
  bool any(bool own) { return sum(static_cast<int>(own)) > 0; }
  /// The text of the first rank that has one.
  std::optional<std::string> first(std::optional<std::string> own);
  /// Whether any rank had said so by the last meeting. It is no meeting itself.
  bool is_time_up(bool own) {
    own_time_is_up_ = own;
    return alone() ? own : time_is_up_;
  }

 private:
  enum class Outcome : std::uint8_t { kWorking, kDone, kBadInput, kFailed };
  struct Record {
    std::array<std::byte, 120> payload;
    std::uint8_t bytes;
    Outcome outcome;
    bool out_of_time;
  };

  /// Throws if another rank has failed, unless this one has too.
  void meet(const void* payload, std::size_t bytes, Outcome outcome);
  std::string broadcast(std::size_t from, std::size_t length, std::string text);

  Communicator* communicator_ = nullptr;
  std::vector<Record> records_;
  std::string failure_;
  bool own_time_is_up_ = false;
  bool time_is_up_ = false;
  /// Whether all ranks know that the call has failed.
  bool ended_ = false;
};

}  // namespace bellmanite::detail
