// More than 2^31 transitions, in little real memory: a few small blocks are mapped again and again.

#include <gtest/gtest.h>

#ifdef __linux__

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <memory>
#include <span>
#include <system_error>
#include <vector>

#include "assertions.hpp"
#include "bellmanite/solve.hpp"

namespace bellmanite::tests {
namespace {

/// An array in which all blocks but the last are the same memory.
template <typename T>
class RepeatedArray {
 public:
  RepeatedArray(std::size_t block_size, std::size_t blocks) : block_size_(block_size) {
    const std::size_t bytes = block_size * sizeof(T);
    const int file = memfd_create("blocks", 0);
    check(file >= 0 && ftruncate(file, 2 * bytes) == 0);
    void* start = mmap(nullptr, bytes * blocks, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(start != MAP_FAILED);
    all_ = {static_cast<T*>(start), block_size * blocks};
    for (std::size_t block = 0; block < blocks; ++block) {
      check(mmap(&all_[block * block_size], bytes, PROT_READ | PROT_WRITE,
                 MAP_SHARED | MAP_FIXED | MAP_POPULATE, file,
                 block + 1 == blocks ? bytes : 0) != MAP_FAILED);
    }
    close(file);
  }
  RepeatedArray(const RepeatedArray&) = delete;
  RepeatedArray& operator=(const RepeatedArray&) = delete;
  ~RepeatedArray() { munmap(all_.data(), all_.size_bytes()); }

  [[nodiscard]] std::span<const T> all() const { return all_; }
  std::span<T> repeated_block() { return all_.first(block_size_); }
  std::span<T> last_block() { return all_.last(block_size_); }

 private:
  static void check(bool succeeded) {
    if (!succeeded) throw std::system_error(errno, std::generic_category());
  }

  std::size_t block_size_;
  std::span<T> all_;
};

// Rows this long are never stored as shapes, so the solver reads them where they are.
constexpr std::int64_t kRowLength = 2048;
constexpr std::int64_t kActions = 256;
/// A block holds the rows of one state, and those of the last lie past entry 2^31.
constexpr std::int64_t kBlockSize = kRowLength * kActions;
constexpr std::int64_t kStates = (std::int64_t{1} << 31) / kBlockSize + 1;

struct Rows {
  RepeatedArray<StateIndex> next{kBlockSize, kStates};
  RepeatedArray<double> probability{kBlockSize, kStates};
};

TEST(LargeModel, HasMoreThanTwoToThe31Transitions) {
  // The last state moves to any of the second 2048 states, and all others to any of the first.
  const auto rows = std::make_shared<Rows>();
  for (std::int64_t entry = 0; entry < kBlockSize; ++entry) {
    rows->next.repeated_block()[entry] = entry % kRowLength;
    rows->next.last_block()[entry] = kRowLength + entry % kRowLength;
    rows->probability.repeated_block()[entry] = 1.0 / kRowLength;
    rows->probability.last_block()[entry] = 1.0 / kRowLength;
  }
  std::vector<StateIndex> states;
  std::vector<ActionIndex> actions;
  std::vector<double> rewards;
  std::vector<std::int64_t> starts{0};
  for (std::int64_t pair = 0; pair < kStates * kActions; ++pair) {
    states.push_back(pair / kActions);
    actions.push_back(pair % kActions);
    rewards.push_back((states.back() < kRowLength ? 1 : 5) - 10 * (kActions - 1 - actions.back()));
    starts.push_back(starts.back() + kRowLength);
  }
  const Mdp mdp = Mdp::from_pairs({.num_states = kStates,
                                   .states = std::span<const StateIndex>(states),
                                   .actions = std::span<const ActionIndex>(actions),
                                   .rewards = {{.values = rewards}},
                                   .row_starts = std::span<const std::int64_t>(starts),
                                   .next_states = rows->next.all(),
                                   .probabilities = rows->probability.all(),
                                   .owner = rows});
  ASSERT_GT(mdp.summary().transitions, INT32_MAX);
  ASSERT_TRUE(mdp.summary().shares_arrays);

  oracle::Values exact(kStates, 5 + 0.5 * 2);
  std::fill_n(exact.begin(), kRowLength, 2);
  exact.back() = 5 + 0.5 * 6;
  const Solution best = solve(mdp, Discounted(0.5));
  EXPECT_TRUE(encloses(best, exact));
  EXPECT_TRUE(is_accurate(best));
  EXPECT_EQ(best.policy, DeterministicPolicy(kStates, kActions - 1));
  EXPECT_TRUE(encloses(evaluate(mdp, best.policy, Discounted(0.5)), exact));
  EXPECT_NEAR(best.q().back(), 8, 1e-5);
  EXPECT_EQ(mdp.branches(mdp.num_pairs() - 1).at(0).next_state, kRowLength);

  rows->probability.last_block().back() = 0;
  EXPECT_TRUE(refuses([&] { solve(mdp, Discounted(0.5)); }, "has been changed"));
}

}  // namespace
}  // namespace bellmanite::tests

#endif
