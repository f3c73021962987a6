#pragma once

// The inner loops, compiled once for each instruction set. This header holds plain data only: an
// inline function here would be compiled for AVX-512 too, and the linker might keep that copy.

#include <cstddef>
#include <cstdint>

namespace bellmanite {
enum class InstructionSet : std::uint8_t;
}

namespace bellmanite::kernels {

/// A shape padded with zeros, so that short rows of mixed lengths need no branch.
struct ShortShape {
  static constexpr int kLength = 4;
  double probability[kLength];
  std::int32_t offset[kLength];
};

/// Rows of probabilities. Row k is entries starts[k]..ends[k], sorted by next state.
/// With shapes, it is the entries of row shape[k], with base[k] added to each next state.
struct Rows {
  const std::int64_t* starts;
  const std::int64_t* ends;
  const std::int32_t* next;
  const double* probability;
  const std::uint16_t* shape;
  const std::int32_t* base;
  /// The shapes again, if all are short.
  const ShortShape* short_shapes;
  std::int32_t num_states;
};

struct Row {
  const std::int32_t* next;
  const double* probability;
  std::int32_t length;
  std::int32_t base;
};

/// Q(pair) = sign * reward[pair] + discount * expectation(pair), and V = max Q + shift.
struct Choices {
  const std::int64_t* first_pair;
  const double* reward;
  double sign;
  double discount;
  double shift;
};

/// Where the best Q of each state goes, and the position among its pairs of the first to attain it.
/// A state without pairs gets 0 for both. `value` starts at state 0, and `choice` at state `begin`.
struct Best {
  double* value;
  std::int32_t* choice;
};

/// The extremes of two vectors and of their difference.
struct Extremes {
  double before_low;
  double before_high;
  double after_low;
  double after_high;
  double change_low;
  double change_high;
  /// NaN unless every number was finite.
  double poison;
};

/// x[s] += gain[s] * (rhs[s] - x[s] + discount * the expectation of x under row s).
struct Relaxing {
  double discount;
  const double* rhs;
  const float* gain;
  /// The state at each position; null if that is the position itself.
  const std::int32_t* order;
  double* x;
};

/// One entry of each of kSlice adjacent states' rows.
inline constexpr int kSlice = 16;
struct SingleColumn {
  float probability[kSlice];
  std::int32_t next[kSlice];
};

/// x += residual - centre, and next_residual = discount * P (residual - centre), where each slice
/// of P has `width` columns.
struct SingleSweep {
  const SingleColumn* columns;
  std::int32_t width;
  float discount;
  float centre;
  const float* residual;
  float* next_residual;
  float* x;
};

struct SingleRange {
  float low;
  float high;
};

/// out[i] = reward + the sum of probabilities[k] * values[columns[k] * pitch + i].
struct Mixture {
  const std::int32_t* columns;
  const double* probabilities;
  std::int64_t length;
  double reward;
  const double* values;
  std::int64_t pitch;
};

struct Largest {
  double value;
  std::int32_t position;
};

struct RowScan {
  /// Whether every row has increasing next states, all in range, and positive probabilities.
  bool well_formed;
  double smallest_probability;
  /// Of |sum - 1|; NaN or infinite if any probability is.
  double largest_deviation;
  std::int64_t longest_row;
};

/// Long rows are added up in blocks of this length, which keeps their rounding error small.
inline constexpr std::int32_t kSummationBlock = 512;

struct Kernels {
  InstructionSet instruction_set;

  /// out[i] = the expectation of v under row first + i.
  void (*expect_range)(const Rows& rows, const double* v, std::int64_t first, std::int64_t count,
                       double* out);
  /// out[i] = the expectation of v under row which[i].
  void (*expect_list)(const Rows& rows, const double* v, const std::int64_t* which,
                      std::int64_t count, double* out);
  /// out[i] = the expectation of v under `row` with i added to its base.
  void (*expect_shifts)(const Row& row, const double* v, std::int64_t count, double* out);

  /// Relaxes `count` states in turn, from position `first` on in steps of `direction`.
  void (*relax)(const Rows& rows, const Relaxing& relaxing, std::int64_t first, std::int64_t count,
                int direction);

  /// For whole slices. Returns the range of the next residual.
  SingleRange (*sweep_single)(const SingleSweep& sweep, std::int64_t begin, std::int64_t end);

  // These three maximise over the pairs of the states begin..end. They differ in where a pair's
  // expectation is: at expectation[pair - first_pair[begin]], at table[shape * num_states + base],
  // or the same for all.
  void (*best_of_list)(const Choices& choices, const double* expectation, std::int32_t begin,
                       std::int32_t end, Best best);
  void (*best_of_table)(const Choices& choices, const Rows& rows, const double* table,
                        std::int32_t begin, std::int32_t end, Best best);
  void (*best_of_constant)(const Choices& choices, double expectation, std::int32_t begin,
                           std::int32_t end, Best best);

  Extremes (*extremes)(const double* before, const double* after, std::int64_t count);

  // These three serve structured models. The last two pass over NaN, and prefer the lower action.
  void (*mix)(const Mixture& mixture, std::int64_t count, double* out);
  Largest (*first_largest)(const double* q, std::int32_t count);
  /// Where q beats `best`, it takes its place, and `action` that of `choice`.
  void (*improve)(const double* q, std::int64_t count, std::int32_t action, double* best,
                  std::int32_t* choice);

  // These two take rows that follow one another.
  RowScan (*scan_rows)(const Rows& rows, std::int64_t first, std::int64_t count);
  /// How many of the rows from `first` on have the given shape. Writes their bases.
  std::int64_t (*match_shape)(const Rows& rows, std::int64_t first, std::int64_t count,
                              const Row& shape, std::int32_t* bases);
  /// A hash that tells accidental changes apart.
  std::uint64_t (*fingerprint)(const void* data, std::size_t bytes);
};

/// Refuses an instruction set that cannot run here. The default is the fastest that can.
const Kernels& kernels_for(InstructionSet instruction_set = {});

extern const Kernels kPortable;
extern const Kernels kAvx2;
extern const Kernels kAvx512;

}  // namespace bellmanite::kernels
