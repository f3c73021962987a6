#pragma once

#include <cstddef>
#include <span>

namespace bellmanite {

/// All that a solve asks of the processes that share it. `mpi.hpp` has it in MPI. It is used by one
/// call at a time, and only from that call's own thread.
class Communicator {
 public:
  struct Message {
    /// The other rank.
    int peer;
    std::span<double> numbers;
  };

  Communicator() = default;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  /// How many of the ranks share this one's cores, itself included.
  [[nodiscard]] virtual int ranks_on_machine() const = 0;

  /// Every rank gives as many bytes, and gets those of all, in the order of the ranks.
  virtual void all_gather(std::span<const std::byte> own, std::span<std::byte> all) = 0;

  /// Starts at most one message to and from each other rank, and returns. The numbers are left
  /// alone until finish_exchange() has returned.
  virtual void start_exchange(std::span<const Message> sends,
                              std::span<const Message> receives) = 0;
  virtual void finish_exchange() = 0;
};

}  // namespace bellmanite
