#include "model/shapes.hpp"

#include <atomic>
#include <bit>
#include <deque>
#include <mutex>

#include "model/integers.hpp"
#include "strategy.hpp"

namespace bellmanite::detail {
namespace {

std::uint64_t shape_hash(const RawRows& raw, std::int64_t start, std::int64_t length) {
  constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15;
  auto hash = static_cast<std::uint64_t>(length);
  const auto base = static_cast<std::uint32_t>(raw.next[start]);
  for (std::int64_t i = start; i < start + length; ++i) {
    const std::uint64_t offset = static_cast<std::uint32_t>(raw.next[i]) - base;
    hash = std::rotl(hash, 23) + (std::bit_cast<std::uint64_t>(raw.probability[i]) ^ offset) * kOdd;
  }
  return (hash ^ (hash >> 32)) * kOdd;
}

bool sample_repeats(const RawRows& raw) {
  constexpr std::int64_t kSampledEntries = 32;
  const IntegerView starts(raw.starts);
  const std::int64_t rows = starts.size() - 1;
  std::vector<std::uint64_t> hashes;
  const std::int64_t samples = strategy::rows_to_sample(rows, std::ssize(raw.probability));
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    // An uneven place in each stretch, so as not to keep step with the model.
    const std::int64_t stretch = rows / samples;
    const std::int64_t row = sample * stretch + sample * sample * 7919 % stretch;
    const std::int64_t start = starts[row];
    if (start < 0 || starts[row + 1] <= start || starts[row + 1] > std::ssize(raw.probability)) {
      return false;
    }
    hashes.push_back(shape_hash(raw, start, std::min(starts[row + 1] - start, kSampledEntries)));
  }
  std::ranges::sort(hashes);
  const std::int64_t repeats = std::ssize(std::ranges::unique(hashes));
  return strategy::worth_seeking_shapes(samples, repeats);
}

struct Shape {
  std::vector<std::int32_t> offsets;
  std::vector<double> probabilities;
  std::uint64_t hash = 0;
  std::uint16_t number = 0;
  std::atomic<Shape*> next_in_bucket = nullptr;

  [[nodiscard]] kernels::Row row() const {
    return {offsets.data(), probabilities.data(), static_cast<std::int32_t>(offsets.size()), 0};
  }
};

/// A hash table that threads read without a lock. Which shape gets which number depends on their
/// timing, and nothing else does.
class Dictionary {
 public:
  Dictionary(const RawRows& raw, strategy::ShapeBudget budget) : raw_(raw), budget_(budget) {}

  /// The shape of the row that starts at `start`, or null if there is no room for it.
  const Shape* find_or_add(std::int64_t start, std::int64_t length) {
    const std::uint64_t hash = shape_hash(raw_, start, length);
    std::atomic<Shape*>& bucket = buckets_[hash >> (64 - kBucketBits)];
    if (const Shape* found = find(bucket, hash)) return found;
    const std::scoped_lock lock(mutex_);
    if (const Shape* found = find(bucket, hash)) return found;
    entries_ += length;
    if (std::ssize(shapes_) == budget_.shapes || entries_ > budget_.entries ||
        length > budget_.length) {
      return nullptr;
    }
    Shape& shape = shapes_.emplace_back();
    for (std::int64_t i = start; i < start + length; ++i) {
      shape.offsets.push_back(
          static_cast<std::int32_t>(std::int64_t{raw_.next[i]} - raw_.next[start]));
      shape.probabilities.push_back(raw_.probability[i]);
    }
    shape.hash = hash;
    shape.number = static_cast<std::uint16_t>(shapes_.size() - 1);
    shape.next_in_bucket = bucket.load();
    bucket = &shape;
    return &shape;
  }

  void store(Transitions& out) const {
    out.starts = Buffer<std::int64_t>(std::ssize(shapes_) + 2, entries_);
    out.own_next = Buffer<std::int32_t>(entries_);
    out.own_probability = Buffer<double>(entries_);
    std::int64_t start = 0;
    for (const Shape& shape : shapes_) {
      out.starts[shape.number] = start;
      std::ranges::copy(shape.offsets, out.own_next.data() + start);
      std::ranges::copy(shape.probabilities, out.own_probability.data() + start);
      start += std::ssize(shape.offsets);
    }
    out.next = out.own_next.data();
    out.probability = out.own_probability.data();
    const auto is_short = [](const Shape& shape) {
      return shape.offsets.size() <= kernels::ShortShape::kLength;
    };
    if (!std::ranges::all_of(shapes_, is_short)) return;
    out.short_shapes.resize(shapes_.size() + 1);
    for (const Shape& shape : shapes_) {
      std::ranges::copy(shape.offsets, out.short_shapes[shape.number].offset);
      std::ranges::copy(shape.probabilities, out.short_shapes[shape.number].probability);
    }
  }

 private:
  static constexpr int kBucketBits = 13;

  static const Shape* find(const std::atomic<Shape*>& bucket, std::uint64_t hash) {
    const Shape* shape = bucket;
    while (shape != nullptr && shape->hash != hash) shape = shape->next_in_bucket;
    return shape;
  }

  const RawRows& raw_;
  strategy::ShapeBudget budget_;
  std::vector<std::atomic<Shape*>> buckets_ = std::vector<std::atomic<Shape*>>(1 << kBucketBits);
  std::mutex mutex_;
  std::deque<Shape> shapes_;
  std::int64_t entries_ = 0;
};

constexpr Transitions::Bases kNoBases{INT32_MAX, INT32_MIN};

void include(Transitions::Bases& bases, Transitions::Bases more) {
  bases = {std::min(bases.low, more.low), std::max(bases.high, more.high)};
}

// Returns false if a row has no place in the dictionary.
bool match_rows(const RawRows& raw, std::int64_t begin, std::int64_t end, Dictionary& dictionary,
                Transitions& out, std::vector<Transitions::Bases>& bases_of_shape) {
  const auto match_shape = kernels::kernels_for().match_shape;
  Buffer<std::int64_t> starts(end - begin + 1);
  if (!copy_starts(raw, begin, end, starts.data())) return false;
  const kernels::Rows rows{
      starts.data(), starts.data() + 1, raw.next.data(), raw.probability.data(),
      nullptr,       nullptr,           nullptr,         raw.num_states};
  for (std::int64_t row = begin; row < end;) {
    const std::int64_t start = starts[row - begin];
    const Shape* shape = dictionary.find_or_add(start, starts[row - begin + 1] - start);
    if (shape == nullptr) return false;
    const std::int64_t run =
        match_shape(rows, row - begin, end - row, shape->row(), &out.base[row]);
    if (run == 0) return false;  // A NaN, or two shapes with one hash.
    if (shape->number >= bases_of_shape.size()) bases_of_shape.resize(shape->number + 1, kNoBases);
    Transitions::Bases bases = bases_of_shape[shape->number];
    for (const std::int64_t last = row + run; row < last; ++row) {
      out.shape[row] = shape->number;
      include(bases, {out.base[row], out.base[row]});
    }
    bases_of_shape[shape->number] = bases;
  }
  return true;
}

}  // namespace

std::optional<Transitions> find_shapes(const RawRows& raw, Team& team) {
  if (!sample_repeats(raw)) return std::nullopt;
  Transitions out;
  out.num_states = raw.num_states;
  out.num_rows = IntegerView(raw.starts).size() - 1;
  out.num_entries = std::ssize(raw.probability);
  out.shape = Buffer<std::uint16_t>(out.num_rows);
  out.base = Buffer<StateIndex>(out.num_rows);

  Dictionary dictionary(raw, strategy::shape_budget(out.num_rows, out.num_entries));
  std::vector<std::vector<Transitions::Bases>> bases_by_thread(team.size());
  std::atomic<bool> fits = true;
  const std::int64_t grain = grain_of(raw);
  team.run((out.num_rows + grain - 1) / grain, [&](std::int64_t task, int thread) {
    if (fits && !match_rows(raw, task * grain, std::min(out.num_rows, (task + 1) * grain),
                            dictionary, out, bases_by_thread[thread])) {
      fits = false;
    }
  });
  if (!fits) return std::nullopt;

  dictionary.store(out);
  out.bases_of_shape.assign(out.starts.size() - 2, kNoBases);
  for (std::size_t shape = 0; shape < out.bases_of_shape.size(); ++shape) {
    Transitions::Bases& bases = out.bases_of_shape[shape];
    for (const auto& seen : bases_by_thread) {
      if (shape < seen.size()) include(bases, seen[shape]);
    }
    const std::int64_t reach = out.next[out.starts[static_cast<std::int64_t>(shape) + 1] - 1];
    if (bases.low < 0 || bases.high + reach >= out.num_states) return std::nullopt;
  }
  return out;
}

}  // namespace bellmanite::detail
