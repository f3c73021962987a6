#include "backends/distributed/halo.hpp"

#include <algorithm>
#include <numeric>

namespace bellmanite::detail {
namespace {

using Messages = std::vector<Communicator::Message>;

Messages messages_of(std::span<const Halo::Link> links, std::span<double> numbers) {
  Messages messages;
  for (const auto& [peer, first, count] : links) {
    messages.push_back({peer, numbers.subspan(first, count)});
  }
  return messages;
}

/// A rank that has failed posts no messages, so all first meet to see that none has. From there to
/// the end of the exchange, nothing may keep a rank away.
void trade(Ranks& ranks, const Messages& sends, const Messages& receives,
           const std::function<void()>& meanwhile = {}) {
  ranks.gather('x');
  Communicator& communicator = ranks.communicator();
  communicator.start_exchange(sends, receives);
  try {
    if (meanwhile) meanwhile();
  } catch (...) {
    communicator.finish_exchange();
    throw;
  }
  communicator.finish_exchange();
}

}  // namespace

Halo::Halo(std::span<const StateIndex> bounds, std::vector<StateIndex> sorted_ghosts, Ranks& ranks)
    : ghosts(std::move(sorted_ghosts)) {
  const int rank = ranks.alone() ? 0 : ranks.communicator().rank();
  const auto ghosts_before = [&](StateIndex state) {
    return std::ranges::lower_bound(ghosts, state) - ghosts.begin();
  };
  first_own = bounds[rank];
  begin = static_cast<StateIndex>(ghosts_before(first_own));
  end = begin + (bounds[rank + 1] - first_own);
  if (ranks.alone()) return;

  // Each rank tells each other how many of its states it needs, and then which. Doubles hold both.
  const auto peers = static_cast<int>(bounds.size()) - 1;
  std::vector<Link> others;
  std::vector<double> wanted(peers);
  std::vector<double> asked(peers);
  for (int peer = 0; peer < peers; ++peer) {
    if (peer == rank) continue;
    others.push_back({peer, peer, 1});
    const std::int64_t first = ghosts_before(bounds[peer]);
    const std::int64_t count = ghosts_before(bounds[peer + 1]) - first;
    wanted[peer] = static_cast<double>(count);
    if (count > 0) receives.push_back({peer, first, count});
  }
  trade(ranks, messages_of(others, wanted), messages_of(others, asked));

  std::int64_t total = 0;
  for (int peer = 0; peer < peers; ++peer) {
    const auto count = static_cast<std::int64_t>(asked[peer]);
    if (count > 0) sends.push_back({peer, total, count});
    total += count;
  }
  wanted.assign(ghosts.begin(), ghosts.end());
  asked.resize(total);
  trade(ranks, messages_of(receives, wanted), messages_of(sends, asked));
  exported.reserve(total);
  for (const double state : asked) {
    exported.push_back(begin + (static_cast<StateIndex>(state) - first_own));
  }
}

Exchange::Exchange(const Halo& halo, Team& team)
    : halo_(halo),
      team_(team),
      outgoing_(std::ssize(halo.exported)),
      incoming_(std::ssize(halo.ghosts)),
      sends_(messages_of(halo.sends, outgoing_)),
      receives_(messages_of(halo.receives, incoming_)) {}

template <typename Number>
void Exchange::run(Number* vector, const std::function<void()>& meanwhile) {
  team_.split(outgoing_.size(), kLightGrain, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) outgoing_[i] = vector[halo_.exported[i]];
  });
  trade(team_.ranks(), sends_, receives_, meanwhile);
  std::copy_n(incoming_.begin(), halo_.begin, vector);
  std::copy(incoming_.begin() + halo_.begin, incoming_.end(), vector + halo_.end);
}

template void Exchange::run(double*, const std::function<void()>&);
template void Exchange::run(float*, const std::function<void()>&);

}  // namespace bellmanite::detail
