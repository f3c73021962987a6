#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "base/buffer.hpp"
#include "learn/feature_map.hpp"
#include "learn/internal.hpp"
#include "learn/tile_coder.hpp"

namespace bellmanite::learn {
namespace detail {
namespace {

using Map = std::shared_ptr<const FeatureMap>;

/// Of features that are all computed at each step.
constexpr double kMostDenseFeatures = 1 << 20;

template <typename Number>
std::vector<Number> for_each_entry(std::vector<Number> given, std::size_t entries,
                                   const char* name) {
  if (given.size() == 1) return std::vector<Number>(entries, given[0]);
  if (given.size() != entries) {
    refuse("{} has {} numbers for observations of {}", name, given.size(), entries);
  }
  return given;
}

Box completed(const Box& given, const Spaces& spaces) {
  if (spaces.pixels) refuse("these features need a vector, and the observations are pixels");
  const std::size_t entries = spaces.low.size();
  Box box{for_each_entry(given.low.empty() ? spaces.low : given.low, entries, "low"),
          for_each_entry(given.high.empty() ? spaces.high : given.high, entries, "high")};
  for (std::size_t entry = 0; entry < entries; ++entry) {
    // Environments also write the largest float to say that there is no bound.
    const double width = box.high[entry] - box.low[entry];
    if (!(width >= 0 && width < 1e38)) {
      refuse("entry {} of the observation ranges from {} to {}; give the features a low and a high",
             entry, box.low[entry], box.high[entry]);
    }
  }
  return box;
}

/// Features that are products of one factor for each entry of the vector.
class Products : public FeatureMap {
 protected:
  explicit Products(Box box) : box_(std::move(box)) {}

  void set_size(double count) {
    if (count > kMostDenseFeatures) {
      refuse("that makes {:.0f} features of {} entries; the limit is {:.0f}", count, entries(),
             kMostDenseFeatures);
    }
    size = most_active = static_cast<std::int32_t>(count);
  }
  [[nodiscard]] std::size_t entries() const { return box_.low.size(); }
  /// From 0 to 1.
  [[nodiscard]] double scaled(const Observation& observation, std::size_t entry) const {
    const double share =
        (observation.vector[entry] - box_.low[entry]) / (box_.high[entry] - box_.low[entry]);
    return share > 0 ? std::min(share, 1.0) : 0;
  }

 private:
  Box box_;
};

class RadialMap final : public Products {
 public:
  RadialMap(const RadialBasis& basis, Box box)
      : Products(std::move(box)),
        centers_(for_each_entry(basis.centers, entries(), "centers")),
        sharpness_(0.5 / (basis.width * basis.width)) {
    if (!(basis.width > 0 && std::isfinite(sharpness_))) refuse("width cannot be {}", basis.width);
    double count = 1;
    for (const std::int32_t along : centers_) {
      if (along < 1) refuse("centers must be at least 1, not {}", along);
      count *= along;
    }
    set_size(count + 1);
  }

  void compute(const Observation& observation, ActiveFeatures& out) const override {
    out.indices.clear();
    out.values.resize(size);
    double* const values = out.values.data();
    values[0] = values[size - 1] = 1;
    std::int64_t done = 1;
    for (std::size_t entry = entries(); entry-- > 0; done *= centers_[entry]) {
      const double at = scaled(observation, entry) * (centers_[entry] - 1);
      for (int center = centers_[entry] - 1; center >= 0; --center) {
        const double factor = std::exp(-sharpness_ * (at - center) * (at - center));
        for (std::int64_t i = 0; i < done; ++i) values[center * done + i] = values[i] * factor;
      }
    }
  }

 private:
  std::vector<std::int32_t> centers_;
  double sharpness_;
};

class FourierMap final : public Products {
 public:
  FourierMap(const Fourier& basis, Box box) : Products(std::move(box)), order_(basis.order) {
    if (order_ < 0) refuse("order must be at least 0, not {}", order_);
    set_size(std::pow(order_ + 1.0, entries()));
  }

  /// By turning points on a circle, so that it takes one sine and cosine for each entry.
  void compute(const Observation& observation, ActiveFeatures& out) const override {
    out.indices.clear();
    out.values.resize(2 * size);
    double* const cosines = out.values.data();
    double* const sines = cosines + size;
    cosines[0] = 1;
    sines[0] = 0;
    std::int64_t done = 1;
    for (std::size_t entry = entries(); entry-- > 0; done *= order_ + 1) {
      const double angle = std::numbers::pi * scaled(observation, entry);
      const double cosine = std::cos(angle);
      const double sine = std::sin(angle);
      for (std::int64_t i = 0; i < done * order_; ++i) {
        cosines[done + i] = cosines[i] * cosine - sines[i] * sine;
        sines[done + i] = sines[i] * cosine + cosines[i] * sine;
      }
    }
    out.values.resize(size);
  }

 private:
  std::int32_t order_;
};

class PolynomialMap final : public Products {
 public:
  PolynomialMap(const Polynomial& basis, Box box) : Products(std::move(box)) {
    if (basis.degree < 0) refuse("degree must be at least 0, not {}", basis.degree);
    double count = 1;
    for (std::size_t entry = 1; entry <= entries(); ++entry) {
      count *= (basis.degree + static_cast<double>(entry)) / static_cast<double>(entry);
    }
    set_size(std::round(count));
    terms_.push_back({0, 0});
    for (std::uint32_t lower = 0; std::ssize(terms_) < size; ++lower) {
      for (std::uint32_t entry = terms_[lower].entry; entry < entries(); ++entry) {
        terms_.push_back({lower, entry});
      }
    }
  }

  void compute(const Observation& observation, ActiveFeatures& out) const override {
    out.indices.clear();
    out.values.resize(size);
    out.values[0] = 1;
    for (std::int32_t i = 1; i < size; ++i) {
      const auto [lower, entry] = terms_[i];
      out.values[i] = lower == 0 ? 2 * scaled(observation, entry) - 1
                                 : out.values[lower] * out.values[1 + entry];
    }
  }

 private:
  /// An earlier term times one more entry.
  struct Term {
    std::uint32_t lower;
    std::uint32_t entry;
  };
  std::vector<Term> terms_;
};

class FunctionMap final : public FeatureMap {
 public:
  explicit FunctionMap(FeatureFunction function) : function_(std::move(function)) {
    if (function_.size < 1 || !function_.compute) refuse("there must be at least one feature");
    size = most_active = function_.size;
  }

  void compute(const Observation& observation, ActiveFeatures& out) const override {
    out.indices.clear();
    out.values.assign(size, 0);
    function_.compute(observation, out.values);
    for (std::int32_t i = 0; i < size; ++i) {
      if (!std::isfinite(out.values[i])) refuse("feature {} is {}", i, out.values[i]);
    }
  }

 private:
  FeatureFunction function_;
};

void check_state(StateIndex state, std::int64_t count) {
  if (state < 0 || state >= count) {
    refuse("there is no state {}; the states are 0 to {}", state, count - 1);
  }
}

/// For numbered states: looks each one's features up.
class TableMap final : public FeatureMap {
 public:
  void append(FeatureView row) {
    ActiveFeatures sparse;
    row.for_each([&](std::size_t index, double value) {
      if (!std::isfinite(value)) refuse("state {}: feature {} is {}", rows_.size(), index, value);
      if (value == 0) return;
      sparse.indices.push_back(static_cast<std::uint32_t>(index));
      sparse.values.push_back(value);
      binary &= value == 1;
    });
    if (2 * sparse.values.size() <= row.values.size()) row = sparse.view();
    most_active = std::max(most_active, static_cast<std::int32_t>(row.values.size()));
    rows_.push_back(row);
  }
  explicit TableMap(std::int32_t count) {
    size = count;
    binary = true;
  }

  void compute(const Observation& observation, ActiveFeatures& out) const override {
    check_state(observation.state, rows_.size());
    out.assign(rows_[observation.state]);
  }

 private:
  FeatureRows rows_;
};

/// For numbered states that are too many to keep the features of.
class LocatingMap final : public FeatureMap {
 public:
  LocatingMap(Map inner, const Environment& environment)
      : FeatureMap(*inner), inner_(std::move(inner)), environment_(environment) {}

  void compute(const Observation& observation, ActiveFeatures& out) const override {
    check_state(observation.state, environment_.spaces().num_states);
    std::vector<double> vector(environment_.spaces().low.size());
    environment_.locate(observation.state, vector);
    inner_->compute({.state = observation.state, .vector = vector}, out);
  }

 private:
  Map inner_;
  const Environment& environment_;
};

Map by_state(Map map, const Environment& environment) {
  constexpr std::int64_t kMostKept = 1 << 22;
  const StateIndex states = environment.spaces().num_states;
  if (states == 0) return map;
  map = std::make_shared<LocatingMap>(std::move(map), environment);
  if (std::int64_t{states} * map->most_active > kMostKept) return map;
  auto table = std::make_shared<TableMap>(map->size);
  ActiveFeatures row;
  for (StateIndex state = 0; state < states; ++state) {
    map->compute({.state = state}, row);
    table->append(row.view());
  }
  return table;
}

struct Mapper {
  Map operator()(const TileCoding& given) const { return over_box<TileCoder>(given); }
  Map operator()(const RadialBasis& given) const { return over_box<RadialMap>(given); }
  Map operator()(const Fourier& given) const { return over_box<FourierMap>(given); }
  Map operator()(const Polynomial& given) const { return over_box<PolynomialMap>(given); }
  Map operator()(const FeatureFunction& given) const {
    return by_state(std::make_shared<FunctionMap>(given), environment);
  }
  Map operator()(const Aggregation& given) const {
    check_rows(std::ssize(given.groups));
    const auto [least, most] = std::ranges::minmax(given.groups);
    if (least < 0 || most >= std::ssize(given.groups)) {
      refuse("groups must be numbered from 0 to at most {}", given.groups.size() - 1);
    }
    auto table = std::make_shared<TableMap>(most + 1);
    const double one = 1;
    for (const std::uint32_t group : given.groups) table->append({{&group, 1}, {&one, 1}});
    return table;
  }
  Map operator()(const FeatureTable& given) const {
    if (given.size < 1 || given.rows.size() % given.size != 0) {
      refuse("a table of features needs whole rows of at least one");
    }
    check_rows(std::ssize(given.rows) / given.size);
    auto table = std::make_shared<TableMap>(given.size);
    for (std::size_t first = 0; first < given.rows.size(); first += given.size) {
      table->append({{}, std::span(given.rows).subspan(first, given.size)});
    }
    return table;
  }

  template <typename Kind>
  [[nodiscard]] Map over_box(const auto& given) const {
    return by_state(std::make_shared<Kind>(given, completed(given.box, environment.spaces())),
                    environment);
  }
  void check_rows(std::int64_t rows) const {
    const StateIndex states = environment.spaces().num_states;
    if (states == 0) refuse("features by state need numbered states; try tile coding");
    if (rows != states) refuse("there are features for {} states, not for all {}", rows, states);
  }

  const Environment& environment;
};

}  // namespace

TileCoder::TileCoder(const TileCoding& coding, const Box& box) {
  constexpr int kMostTilings = 1024;
  const std::int64_t count = coding.tilings;
  if (count < 1 || count > kMostTilings) {
    refuse("tilings must be from 1 to {}, not {}", kMostTilings, count);
  }
  if (coding.max_features < 1) refuse("max_features cannot be {}", coding.max_features);
  most_active = coding.tilings;
  binary = true;
  padded_ = (coding.tilings + kAbreast - 1) / kAbreast * kAbreast;
  const std::vector<std::int32_t> tiles = for_each_entry(coding.tiles, box.low.size(), "tiles");
  // Shifted grids need one more tile to cover the box.
  const std::int64_t spare = count > 1 ? 1 : 0;
  auto all_tiles = static_cast<double>(count);
  double all_slices = 0;
  for (const std::int32_t along : tiles) {
    if (along < 1) refuse("tiles must be at least 1, not {}", along);
    all_tiles *= static_cast<double>(along + spare);
    all_slices += static_cast<double>(along * count);
  }
  require_memory(4 * all_slices * padded_, "so many tiles");
  const bool hashed = all_tiles > coding.max_features;
  size = static_cast<std::int32_t>(
      hashed ? std::bit_floor(static_cast<std::uint32_t>(coding.max_features)) : all_tiles);
  if (hashed) mask_ = size - 1;

  std::int64_t stride = size / count;
  for (std::int64_t entry = 0; entry < std::ssize(tiles); ++entry) {
    const std::int64_t slices = tiles[entry] * count;
    const double width = box.high[entry] - box.low[entry];
    Axis& axis = axes_.emplace_back(
        box.low[entry], width > 0 ? static_cast<double>(slices) / width : 0,
        static_cast<double>(slices - 1), std::vector<std::uint32_t>(slices * padded_));
    stride /= tiles[entry] + spare;
    for (std::int64_t slice = 0; slice < slices; ++slice) {
      for (std::int64_t tiling = 0; tiling < count; ++tiling) {
        const std::int64_t tile = (slice + tiling * (2 * entry + 1) % count) / count;
        axis.shares[slice * padded_ + tiling] = static_cast<std::uint32_t>(
            hashed ? Random(tile, entry * kMostTilings + tiling).bits()
                   : tile * stride + (entry == 0 ? tiling * (size / count) : 0));
      }
    }
  }
}

void TileCoder::compute(const Observation& observation, ActiveFeatures& out) const {
  out.indices.resize(padded_);
  find<0>(observation.vector, out.indices.data());
  out.indices.resize(tilings());
  out.values.assign(tilings(), 1);
}

FeatureView FeatureSum::take() {
  taken_.clear();
  if (3 * touched_.size() > sums_.size()) {
    taken_.values = sums_;
    std::ranges::fill(sums_, 0);
  } else {
    for (const std::uint32_t index : touched_) {
      if (sums_[index] == 0) continue;
      taken_.indices.push_back(index);
      taken_.values.push_back(std::exchange(sums_[index], 0));
    }
  }
  touched_.clear();
  return taken_.view();
}

std::shared_ptr<const FeatureMap> map_of(const Features& features, const Environment& environment) {
  return std::visit(Mapper{environment}, features);
}

void check_observation(const Spaces& spaces, const Observation& observation) {
  if (spaces.num_states > 0) return check_state(observation.state, spaces.num_states);
  const std::int64_t given = spaces.pixels ? observation.pixels.size() : observation.vector.size();
  if (given != spaces.size()) {
    refuse("the observation has {} entries, not {}", given, spaces.size());
  }
  for (std::size_t entry = 0; entry < observation.vector.size(); ++entry) {
    if (std::isnan(observation.vector[entry])) refuse("entry {} of the observation is nan", entry);
  }
}

}  // namespace detail

std::vector<double> features_of(const Features& features, const Task& task,
                                const Observation& observation) {
  detail::check_observation(task.environment->spaces(), observation);
  const auto map = detail::map_of(features, *task.environment);
  detail::ActiveFeatures active;
  map->compute(observation, active);
  std::vector<double> all(map->size);
  active.view().add_to(all.data(), 1);
  return all;
}

}  // namespace bellmanite::learn
