#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <span>
#include <vector>

namespace bellmanite::detail::structured {

/// A variable from one write to the next. The versions are numbered so that sorting them gives the
/// order in which arrays lay them out: by variable, with the choices last.
using Version = std::int32_t;
/// Sorted, and distinct.
using Versions = std::vector<Version>;

inline bool has(const Versions& versions, Version version) {
  return std::ranges::binary_search(versions, version);
}

inline Versions either(const Versions& left, const Versions& right) {
  Versions found;
  std::ranges::set_union(left, right, std::back_inserter(found));
  return found;
}

inline Versions both(const Versions& left, const Versions& right) {
  Versions found;
  std::ranges::set_intersection(left, right, std::back_inserter(found));
  return found;
}

inline Versions without(const Versions& left, const Versions& right) {
  Versions found;
  std::ranges::set_difference(left, right, std::back_inserter(found));
  return found;
}

/// Numbers the combinations of some versions' positions, with the last fastest.
class Axes {
 public:
  struct Axis {
    Version version;
    std::int64_t size;
    std::int64_t stride;
  };

  Axes() = default;
  /// In the order given. `sizes` is by version.
  Axes(std::span<const Version> versions, std::span<const std::int32_t> sizes)
      : axes_(versions.size()) {
    for (std::size_t i = versions.size(); i-- > 0;) {
      axes_[i] = {versions[i], sizes[versions[i]], size_};
      size_ *= sizes[versions[i]];
    }
  }

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::span<const Axis> list() const { return axes_; }
  /// 0 for a version that is not among them.
  [[nodiscard]] std::int64_t stride(Version version) const {
    std::int64_t sum = 0;
    for (const Axis& axis : axes_) sum += axis.version == version ? axis.stride : 0;
    return sum;
  }

 private:
  std::vector<Axis> axes_;
  std::int64_t size_ = 1;
};

/// Renumbers a combination. Versions that only one side has count for nothing, so the projections
/// of disjoint parts add up to the number of the whole.
class Projection {
 public:
  Projection() = default;
  Projection(const Axes& from, const Axes& to)
      : Projection(from, [&](Version version) { return to.stride(version); }) {}
  template <std::invocable<Version> Stride>
  Projection(const Axes& from, const Stride& stride) {
    for (const Axes::Axis& axis : from.list()) {
      const std::int64_t to = stride(axis.version);
      if (to == 0 || axis.size == 1) continue;
      // Neighbours on both sides need only one division between them.
      if (!terms_.empty() && terms_.back().from == axis.stride * axis.size &&
          terms_.back().to == to * axis.size) {
        terms_.back() = {axis.stride, terms_.back().size * axis.size, to};
      } else {
        terms_.push_back({axis.stride, axis.size, to});
      }
    }
  }

  std::int64_t operator()(std::int64_t index) const {
    std::int64_t sum = 0;
    for (const Term& term : terms_) {
      const std::int64_t above = term.from == 1 ? index : index / term.from;
      sum += (above < term.size ? above : above % term.size) * term.to;
    }
    return sum;
  }

 private:
  struct Term {
    std::int64_t from;
    std::int64_t size;
    std::int64_t to;
  };
  std::vector<Term> terms_;
};

}  // namespace bellmanite::detail::structured
