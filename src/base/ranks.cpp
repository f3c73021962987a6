#include "base/ranks.hpp"

#include <fmt/format.h>

#include <span>
#include <stdexcept>

#include "bellmanite/communicator.hpp"
#include "bellmanite/errors.hpp"

namespace bellmanite::detail {

void Ranks::together(Communicator& communicator, const std::function<void()>& work) {
  if (communicator.size() == 1) return work();
  communicator_ = &communicator;
  records_.resize(communicator.size());
  const auto report = [&](Outcome outcome, std::string_view message) {
    constexpr std::size_t kLongestMessage = 4096;
    if (ended_) return;
    failure_ = message.substr(0, kLongestMessage);
    const std::size_t length = failure_.size();
    meet(&length, sizeof length, outcome);
  };
  try {
    work();
    meet("", 0, Outcome::kDone);
  } catch (const InputError& error) {
    report(Outcome::kBadInput, error.what());
    throw;
  } catch (const std::exception& error) {
    report(Outcome::kFailed, error.what());
    throw;
  } catch (...) {
    report(Outcome::kFailed, "the call was cancelled");
    throw;
  }
}

void Ranks::meet(const void* payload, std::size_t bytes, Outcome outcome) {
  Record own{{}, static_cast<std::uint8_t>(bytes), outcome, own_time_is_up_};
  std::memcpy(own.payload.data(), payload, bytes);
  // If the communicator itself throws, nobody can be told.
  ended_ = true;
  communicator_->all_gather(std::as_bytes(std::span(&own, 1)),
                            std::as_writable_bytes(std::span(records_)));

  const auto has_failed = [](const Record& record) { return record.outcome > Outcome::kDone; };
  if (const auto failed = std::ranges::find_if(records_, has_failed); failed != records_.end()) {
    const std::size_t rank = failed - records_.begin();
    std::size_t length = 0;
    std::memcpy(&length, failed->payload.data(), sizeof length);
    const std::string message = fmt::format("rank {}: {}", rank, broadcast(rank, length, failure_));
    if (has_failed(own)) return;
    if (failed->outcome == Outcome::kBadInput) throw InputError(message);
    throw std::runtime_error(message);
  }
  for (const Record& record : records_) {
    if (record.bytes != own.bytes || record.outcome != own.outcome) {
      throw InputError(
          "the ranks are out of step; all must make the same calls, in the same order");
    }
    time_is_up_ = time_is_up_ || record.out_of_time;
  }
  ended_ = false;
}

std::string Ranks::broadcast(std::size_t from, std::size_t length, std::string text) {
  text.resize(length);
  std::string all(length * records_.size(), ' ');
  communicator_->all_gather(std::as_bytes(std::span(text)), std::as_writable_bytes(std::span(all)));
  return all.substr(from * length, length);
}

std::optional<std::string> Ranks::first(std::optional<std::string> own) {
  if (alone()) return own;
  const std::vector<std::int64_t> lengths = gather<std::int64_t>(own ? std::ssize(*own) : -1);
  const auto found = std::ranges::find_if(lengths, [](std::int64_t length) { return length >= 0; });
  if (found == lengths.end()) return std::nullopt;
  return broadcast(found - lengths.begin(), *found, own.value_or(""));
}

}  // namespace bellmanite::detail
