#pragma once

#include <cstdint>
#include <ranges>
#include <span>
#include <type_traits>

#include "base/team.hpp"
#include "bellmanite/criteria.hpp"
#include "bellmanite/options.hpp"
#include "bellmanite/policy.hpp"

namespace bellmanite::detail {

using Bytes = std::span<const std::byte>;

/// The bytes of an array, or of one number or struct, which must have no padding.
template <typename T>
auto bytes_of(T&& item) {
  if constexpr (std::ranges::contiguous_range<T>) {
    const std::span all(std::ranges::data(item), std::ranges::size(item));
    if constexpr (std::is_const_v<typename decltype(all)::element_type>) {
      return std::as_bytes(all);
    } else {
      return std::as_writable_bytes(all);
    }
  } else {
    static_assert(std::is_trivially_copyable_v<std::remove_cvref_t<T>>);
    return bytes_of(std::span(&item, 1));
  }
}

/// 64 bits that tell data from what an accident or a mistake has made of it. They are the same on
/// every processor of one byte order.
struct Digest {
  template <typename... Items>
  Digest& add(const Items&... items) {
    (add_bytes(bytes_of(items)), ...);
    return *this;
  }
  void add_bytes(Bytes bytes);
  /// For Team::sum.
  void operator+=(const Digest& other) { add(other.value); }

  std::uint64_t value = 0;
};

/// Of all that decides a flat model's answers with one of its rewards, so not of its labels.
Digest digest_of(const Mdp& mdp, std::string_view reward, Team& team);

/// Of what is asked of a model, but for the states that a criterion names. `policy` may be null.
Digest digest_of(const Criterion& criterion, const Policy* policy, const SolveOptions& options,
                 Team& team);

}  // namespace bellmanite::detail
