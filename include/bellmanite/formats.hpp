#pragma once

// The file formats of other solvers and model checkers. Readers take a file's bytes, and writers
// hand theirs to a callback, so opening, compressing and replacing files is left to the caller.
//
//     const Mdp mdp = read_drn({"dice.drn", text}).build();
//     write_drn(mdp, [&](std::string_view piece) { stream << piece; });
//
// A reader takes time and memory in proportion to the file, and uses all cores on a large one. What
// is malformed, cut short, or of a kind that is not solved here is an InputError with the line.

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bellmanite/mdp.hpp"

namespace bellmanite {

/// A view of a file's bytes. The name is for messages.
struct File {
  std::string name;
  std::string_view content;
};

struct ReadOptions {
  /// Takes a POMDP as the MDP under it, whose values bound the POMDP's. Otherwise it is refused.
  bool underlying_mdp = false;
  /// Takes the numbers of a chain in a .tra file without a title as rates, even if none exceeds 1.
  bool rates = false;
  /// 0 means one for each core.
  int threads = 0;
  /// Called on the calling thread about ten times a second. Throw from it to cancel.
  std::function<void()> poll{};
};

/// A variable's value in every state.
struct StateVariable {
  std::string name;
  bool is_boolean = false;
  std::vector<std::int64_t> values;
};

/// What a file may say beside the model.
struct FileExtras {
  std::optional<double> discount{};
  /// Whether the rewards are costs.
  bool minimize = false;
  std::vector<StateVariable> variables{};
};

/// What `Mdp::to_arrays` and `Mdp::from_pairs` would round or forget between them.
struct Residue {
  struct Reward {
    /// Of each pair. Empty where the arrays have them as they are.
    std::vector<double> expected;
    double relative_error = 0;
    double absolute_error = 0;
    /// The first pair that was unavailable by each sign of infinity.
    std::string place_of_minus_infinity;
    std::string place_of_plus_infinity;
  };
  static Residue of(const Mdp& mdp);

  /// These two only in continuous time, where the arrays have rates.
  std::vector<double> probabilities;
  std::vector<double> durations;
  std::vector<Reward> rewards;
  double probability_error = 0;
  double largest_correction = 0;
};

/// A file that has been read. `arrays.options` may be changed before the model is built.
struct ModelFile {
  /// Checks the model as `Mdp::from_pairs` does.
  [[nodiscard]] Mdp build() const;
  /// The same, bit for bit as the model that left `residue`. One that does not fit is refused.
  [[nodiscard]] Mdp restore(const Residue& residue) const;

  std::int64_t num_states = 0;
  ModelArrays arrays;
  FileExtras extras;
};

/// A model as model checkers and UMB files hold it: states have choices, and choices have branches.
struct ChoiceArrays {
  /// Each part may be empty. They add up. In continuous time the first is earned for each unit of
  /// time, and the others at each jump.
  struct Reward {
    std::string name;
    std::span<const double> by_state{};
    std::span<const double> by_choice{};
    std::span<const double> by_branch{};
  };
  /// Where each state's choices begin, and each choice's branches, with the end last.
  std::span<const std::int64_t> first_choice{};
  std::span<const std::int64_t> first_branch{};
  std::span<const std::int64_t> targets{};
  std::span<const double> probabilities{};
  /// For each state in continuous time; otherwise empty.
  std::span<const double> exit_rates{};
  /// For each choice, a position in `action_names`. If empty, each state's are numbered from 0.
  std::span<const std::int32_t> actions{};
  /// A state's second choice named go becomes go#2, and its unnamed ones #1, #2 and so on.
  std::vector<std::string> action_names{};
  /// If there are any, `actions` are positions in these instead, and are taken as they are.
  Labels action_labels{};
  /// Without any there is one, "steps" or "time", that counts them.
  std::vector<Reward> rewards{};
  /// Terminal states that were written as a free loop.
  std::span<const std::int32_t> terminal{};
};

/// A state without choices stays for ever: it is terminal, unless it earns a reward.
ModelFile read_choices(const ChoiceArrays& arrays);

/// Storm's direct encoding of a DTMC, an MDP or a CTMC.
ModelFile read_drn(const File& file, const ReadOptions& options = {});

/// PRISM's explicit files or Storm's, which the first line of `transitions` tells apart.
struct ExplicitFiles {
  struct Reward {
    File file;
    bool on_states = false;
    /// Unless the file has one. State and transition rewards of one name add up. State rewards
    /// named __start__, which the writers put in a .start file, are the start probabilities.
    std::string name = "reward";
  };
  /// A .tra file, or a .pexp file, which has the others as sections.
  File transitions;
  std::optional<File> labels{};
  std::optional<File> states{};
  std::vector<Reward> rewards{};
};
ModelFile read_explicit(const ExplicitFiles& files, const ReadOptions& options = {});

/// Cassandra's .mdp or .pomdp.
ModelFile read_cassandra(const File& file, const ReadOptions& options = {});

/// madupite's two PETSc matrices. Row s * A + a of `transitions` belongs to state s and action a,
/// and `rewards` is states by actions.
ModelFile read_petsc(const File& transitions, const File& rewards);

/// Takes a file piece by piece, on the calling thread. Throw from it to cancel.
using Sink = std::function<void(std::string_view piece)>;
/// The same for one file after another, each known by how its name ends, as in ".tra" or "2.srew".
using FileSink = std::function<void(std::string_view ending, std::string_view piece)>;

// The writers keep every digit. They refuse a model that the format cannot hold before they write.

void write_drn(const Mdp& mdp, const Sink& sink, const FileExtras& extras = {});
void write_prism_explicit(const Mdp& mdp, const FileSink& sink, const FileExtras& extras = {});
void write_storm_explicit(const Mdp& mdp, const FileSink& sink, const FileExtras& extras = {});
/// With the first reward only. Where a state lacks an action, its first one stands in.
void write_cassandra(const Mdp& mdp, const Sink& sink, const FileExtras& extras = {});

}  // namespace bellmanite
