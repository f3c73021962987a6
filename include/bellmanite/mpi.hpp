#pragma once

// The only header that needs MPI. Link `bellmanite::mpi` for it; the library itself does not.

#include <mpi.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "bellmanite/distributed.hpp"

namespace bellmanite {

/// Works on a duplicate of the communicator, so its messages never meet the program's own. A
/// solve's other threads make no MPI calls, so MPI_THREAD_FUNNELED is enough.
class MpiCommunicator final : public Communicator {
 public:
  /// On all its ranks together.
  explicit MpiCommunicator(MPI_Comm communicator = MPI_COMM_WORLD) {
    check(MPI_Comm_dup(communicator, &own_));
    check(MPI_Comm_rank(own_, &rank_));
    check(MPI_Comm_size(own_, &size_));
    MPI_Comm machine = MPI_COMM_NULL;
    check(MPI_Comm_split_type(own_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine));
    check(MPI_Comm_size(machine, &ranks_on_machine_));
    check(MPI_Comm_free(&machine));
  }

  ~MpiCommunicator() override {
    int finalized = 1;
    MPI_Finalized(&finalized);
    if (finalized == 0) MPI_Comm_free(&own_);
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  [[nodiscard]] int ranks_on_machine() const override { return ranks_on_machine_; }

  void all_gather(std::span<const std::byte> own, std::span<std::byte> all) override {
    const auto bytes = static_cast<int>(own.size());
    check(MPI_Allgather(own.data(), bytes, MPI_BYTE, all.data(), bytes, MPI_BYTE, own_));
  }

  void start_exchange(std::span<const Message> sends, std::span<const Message> receives) override {
    requests_.assign(sends.size() + receives.size(), MPI_REQUEST_NULL);
    MPI_Request* request = requests_.data();
    // A message has fewer numbers than the model has states, which an int can count.
    for (const auto& [peer, numbers] : receives) {
      const auto count = static_cast<int>(numbers.size());
      check(MPI_Irecv(numbers.data(), count, MPI_DOUBLE, peer, 0, own_, request++));
    }
    for (const auto& [peer, numbers] : sends) {
      const auto count = static_cast<int>(numbers.size());
      check(MPI_Isend(numbers.data(), count, MPI_DOUBLE, peer, 0, own_, request++));
    }
  }

  void finish_exchange() override {
    for (MPI_Request& request : requests_) check(MPI_Wait(&request, MPI_STATUS_IGNORE));
  }

 private:
  static void check(int code) {
    if (code == MPI_SUCCESS) return;
    std::string text(MPI_MAX_ERROR_STRING, ' ');
    int length = 0;
    MPI_Error_string(code, text.data(), &length);
    throw std::runtime_error("MPI failed: " + text.substr(0, length));
  }

  MPI_Comm own_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  int ranks_on_machine_ = 1;
  std::vector<MPI_Request> requests_;
};

}  // namespace bellmanite
