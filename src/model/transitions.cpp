#include "model/transitions.hpp"

#include <atomic>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/refuse.hpp"
#include "base/rounding.hpp"
#include "model/integers.hpp"
#include "model/shapes.hpp"
#include "strategy.hpp"

namespace bellmanite::detail {
namespace {

std::int64_t rows_in_task(double mean_length) {
  return 1 + static_cast<std::int64_t>(strategy::kEntriesInTask / (mean_length + 2));
}

struct Scan : kernels::RowScan {
  void operator+=(const Scan& other) {
    well_formed = well_formed && other.well_formed;
    smallest_probability = std::min(smallest_probability, other.smallest_probability);
    // Adding 0 times the other keeps a NaN on either side.
    largest_deviation =
        std::max(largest_deviation, other.largest_deviation) + 0 * other.largest_deviation;
    longest_row = std::max(longest_row, other.longest_row);
  }
};

constexpr Scan kMalformed{{false, 1, 0, 0}};
/// No row is so long that `record` would take this much for rounding.
constexpr double kBeyondRounding = 1e-8;

// Returns whether the rows can stay as they are.
bool record(const kernels::RowScan& scan, Transitions& out) {
  out.longest_row = scan.longest_row;
  out.smallest_probability = scan.smallest_probability;
  out.largest_deviation = scan.largest_deviation;
  const double summation_error = out.summation_depth() * kRoundoff;
  out.relative_error = scan.largest_deviation + summation_error;
  return scan.well_formed && scan.largest_deviation <= 2 * summation_error + 2 * kRoundoff;
}

bool check_shapes(Transitions& shaped) {
  kernels::Rows shapes = shaped.rows();
  shapes.shape = nullptr;
  return record(kernels::kernels_for().scan_rows(shapes, 0, std::ssize(shaped.bases_of_shape)),
                shaped);
}

Transitions view_of(const RawRows& raw) {
  Transitions out;
  out.num_states = raw.num_states;
  out.num_rows = IntegerView(raw.starts).size() - 1;
  out.num_entries = std::ssize(raw.probability);
  out.next = raw.next.data();
  out.probability = raw.probability.data();
  return out;
}

std::uint64_t fingerprint_of(const Transitions& rows, std::int64_t block,
                             const kernels::Kernels& kernels) {
  const std::int64_t first = block * Transitions::kBlock;
  const std::int64_t count = std::min(Transitions::kBlock, rows.num_entries - first);
  return kernels.fingerprint(rows.probability + first, count * sizeof(double)) +
         std::rotl(kernels.fingerprint(rows.next + first, count * sizeof(std::int32_t)), 17);
}

std::int64_t blocks_before(std::int64_t entry) {
  return (entry + Transitions::kBlock - 1) / Transitions::kBlock;
}

void confirm_blocks(const Transitions& rows, std::int64_t begin, std::int64_t end) {
  const kernels::Kernels& kernels = kernels::kernels_for();
  for (std::int64_t block = begin; block < end; ++block) {
    if (rows.fingerprints[block] != fingerprint_of(rows, block, kernels)) {
      refuse(
          "the transition matrix has been changed since the model was made from it, and the model "
          "shares its memory; make the model again, or make it from a copy");
    }
  }
}

}  // namespace

std::int64_t grain_of(const RawRows& raw) {
  return rows_in_task(static_cast<double>(raw.probability.size()) /
                      static_cast<double>(IntegerView(raw.starts).size()));
}

std::int64_t Transitions::grain() const { return rows_in_task(mean_length()); }

double Transitions::summation_depth() const {
  // Within a block, each of at least 8 accumulators takes 64 terms; 10 more roundings join them.
  const std::int64_t in_blocks =
      kernels::kSummationBlock / 8 + 10 + longest_row / kernels::kSummationBlock;
  return static_cast<double>(shaped() ? longest_row : std::min(longest_row, in_blocks));
}

bool copy_starts(const RawRows& raw, std::int64_t begin, std::int64_t end, std::int64_t* out) {
  return std::visit(
      [&](auto starts) {
        std::copy(starts.begin() + begin, starts.begin() + end + 1, out);
        unsigned empty_rows = 0;
        for (std::int64_t row = begin; row < end; ++row) {
          empty_rows |= static_cast<unsigned>(starts[row + 1] <= starts[row]);
        }
        return empty_rows == 0 && starts[begin] >= 0 && starts[end] <= std::ssize(raw.probability);
      },
      raw.starts);
}

std::optional<Transitions> adopt_rows(const RawRows& raw, std::shared_ptr<const void> owner,
                                      Team& team) {
  if (std::optional<Transitions> shaped = find_shapes(raw, team)) {
    if (!check_shapes(*shaped)) return std::nullopt;
    return shaped;
  }
  Transitions out = view_of(raw);
  out.starts = Buffer<std::int64_t>(out.num_rows + 1);
  out.starts[0] = 0;
  if (owner && strategy::worth_sharing(out.num_entries)) {
    out.owner = std::move(owner);
    out.fingerprints.resize(blocks_before(out.num_entries));
  } else {
    out.own_next = Buffer<std::int32_t>(out.num_entries);
    out.own_probability = Buffer<double>(out.num_entries);
  }
  // One pass: each piece is copied or fingerprinted while the check has left it in the cache.
  const kernels::Kernels& kernels = kernels::kernels_for();
  // After one untidy piece, the rest would be thrown away.
  std::atomic<bool> untidy = false;
  const Scan scan =
      team.sum(out.num_rows, grain_of(raw), [&](std::int64_t begin, std::int64_t end) {
        if (untidy) return kMalformed;
        Buffer<std::int64_t> starts(end - begin + 1);
        if (!copy_starts(raw, begin, end, starts.data())) return kMalformed;
        std::copy(starts.begin() + 1, starts.end(), out.starts.data() + begin + 1);
        kernels::Rows piece = out.rows();
        piece.starts = starts.data();
        const Scan found{kernels.scan_rows(piece, 0, end - begin)};
        if (!found.well_formed || found.largest_deviation > kBeyondRounding) untidy = true;
        const std::int64_t first = starts[0];
        const std::int64_t last = starts[end - begin];
        if (out.shared()) {
          for (std::int64_t block = blocks_before(first); block < blocks_before(last); ++block) {
            out.fingerprints[block] = fingerprint_of(out, block, kernels);
          }
        } else {
          std::copy(out.next + first, out.next + last, out.own_next.data() + first);
          std::copy(out.probability + first, out.probability + last,
                    out.own_probability.data() + first);
        }
        return found;
      });
  if (!record(scan, out)) return std::nullopt;
  if (!out.shared()) {
    out.next = out.own_next.data();
    out.probability = out.own_probability.data();
  }
  return out;
}

Transitions own_rows(Buffer<std::int64_t> starts, Buffer<std::int32_t> next,
                     Buffer<double> probability, StateIndex num_states, bool seek_shapes,
                     Team& team) {
  const auto entries = static_cast<std::size_t>(starts[starts.size() - 1]);
  const RawRows raw{std::span<const std::int64_t>(starts),
                    {next.data(), entries},
                    {probability.data(), entries},
                    num_states};
  if (std::optional<Transitions> shaped = seek_shapes ? find_shapes(raw, team) : std::nullopt) {
    check_shapes(*shaped);
    return std::move(*shaped);
  }
  Transitions out = view_of(raw);
  out.starts = std::move(starts);
  out.own_next = std::move(next);
  out.own_probability = std::move(probability);
  const kernels::Kernels& kernels = kernels::kernels_for();
  if (out.num_rows == 0) return out;
  record(team.sum(out.num_rows, out.grain(),
                  [&](std::int64_t begin, std::int64_t end) {
                    return Scan{kernels.scan_rows(out.rows(), begin, end - begin)};
                  }),
         out);
  return out;
}

void Transitions::confirm_row(std::int64_t index) const {
  if (shared()) confirm_blocks(*this, starts[index] / kBlock, blocks_before(starts[index + 1]));
}

void Transitions::confirm_rows(std::span<const PairIndex> ascending, Team& team) const {
  if (!shared()) return;
  team.split(std::ssize(ascending), grain(), [&](std::int64_t begin, std::int64_t end) {
    std::int64_t done = 0;
    for (const PairIndex index : ascending.subspan(begin, end - begin)) {
      const std::int64_t first = std::max(done, starts[index] / kBlock);
      done = blocks_before(starts[index + 1]);
      confirm_blocks(*this, first, done);
    }
  });
}

void Transitions::confirm(Team& team) const {
  if (source != nullptr) source->confirm_rows(source_rows, team);
  if (!shared()) return;
  team.split(std::ssize(fingerprints), strategy::kEntriesInTask / kBlock,
             [&](std::int64_t begin, std::int64_t end) { confirm_blocks(*this, begin, end); });
}

}  // namespace bellmanite::detail
