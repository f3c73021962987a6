#include "bellmanite/formats.hpp"

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "arrays.hpp"
#include "interruptible.hpp"
#include "topics.hpp"

namespace bellmanite::python {
namespace {

using namespace nb::literals;

/// A name and the bytes.
using FileInput = std::pair<std::string, Input<std::uint8_t>>;
using Writer = nb::typed<nb::callable, nb::object(std::string, nb::bytes)>;

File file_of(const FileInput& input) {
  return {input.first, {reinterpret_cast<const char*>(input.second.data()), input.second.size()}};
}

std::optional<File> file_if(const std::optional<FileInput>& input) {
  return input ? std::optional(file_of(*input)) : std::nullopt;
}

template <ModelFile (*read)(const File&, const ReadOptions&)>
ModelFile read_one(const FileInput& file, const ReadOptions& options) {
  return without_gil([&] { return read(file_of(file), options); });
}

ModelFile read_explicit_files(const FileInput& transitions, const std::optional<FileInput>& labels,
                              const std::optional<FileInput>& states,
                              const std::vector<std::tuple<FileInput, bool, std::string>>& rewards,
                              const ReadOptions& options) {
  ExplicitFiles files{file_of(transitions), file_if(labels), file_if(states)};
  for (const auto& [file, on_states, name] : rewards) {
    files.rewards.push_back({file_of(file), on_states, name});
  }
  return without_gil([&] { return read_explicit(files, options); });
}

ModelFile read_choice_arrays(
    const Input<std::int64_t>& first_choice, const Input<std::int64_t>& first_branch,
    const Input<std::int64_t>& targets, const Input<double>& probabilities,
    const Input<double>& exit_rates, const Input<std::int32_t>& actions,
    std::vector<std::string> action_names, const Labels& action_labels,
    const std::vector<std::tuple<std::string, Input<double>, Input<double>, Input<double>>>&
        rewards,
    const Input<std::int32_t>& terminal) {
  ChoiceArrays arrays{.first_choice = span_of(first_choice),
                      .first_branch = span_of(first_branch),
                      .targets = span_of(targets),
                      .probabilities = span_of(probabilities),
                      .exit_rates = span_of(exit_rates),
                      .actions = span_of(actions),
                      .action_names = std::move(action_names),
                      .action_labels = action_labels,
                      .terminal = span_of(terminal)};
  for (const auto& [name, by_state, by_choice, by_branch] : rewards) {
    arrays.rewards.push_back({name, span_of(by_state), span_of(by_choice), span_of(by_branch)});
  }
  const Interruptible interruptible;
  return read_choices(arrays);
}

/// Binds a writer as one that calls back with the ending of a file's name and a piece of the file.
template <class Write>
void def_writer(nb::module_& module, const char* name, Write write) {
  module.def(
      name,
      [write](const Mdp& mdp, const FileExtras& extras, const Writer& writer) {
        const nb::gil_scoped_release released;
        write(
            mdp,
            [&](std::string_view ending, std::string_view piece) {
              const nb::gil_scoped_acquire gil;
              check_signals();
              writer(std::string(ending), nb::bytes(piece.data(), piece.size()));
            },
            extras);
      },
      "mdp"_a, "extras"_a, "writer"_a);
}

template <void (*write)(const Mdp&, const Sink&, const FileExtras&)>
void write_one(const Mdp& mdp, const FileSink& sink, const FileExtras& extras) {
  write(mdp, [&](std::string_view piece) { sink("", piece); }, extras);
}

void bind_extras(nb::module_& module) {
  nb::class_<StateVariable>(module, "StateVariable")
      .def_ro("name", &StateVariable::name)
      .def_ro("is_boolean", &StateVariable::is_boolean)
      .def_prop_ro("values", [](const StateVariable& self) { return view_of(self.values); });

  nb::class_<FileExtras>(module, "FileExtras")
      .def(nb::init<std::optional<double>, bool>(), "discount"_a.none(), "minimize"_a)
      .def_rw("discount", &FileExtras::discount)
      .def_rw("minimize", &FileExtras::minimize)
      .def_ro("variables", &FileExtras::variables)
      .def("add_variable", [](FileExtras& self, const std::string& name, bool is_boolean,
                              const Input<std::int64_t>& values) {
        self.variables.push_back({name, is_boolean, copy_of(values)});
      });
}

void bind_residue(nb::module_& module) {
  nb::class_<Residue::Reward> reward(module, "RewardResidue");
  reward.def(nb::init<>())
      .def_rw("relative_error", &Residue::Reward::relative_error)
      .def_rw("absolute_error", &Residue::Reward::absolute_error)
      .def_rw("place_of_minus_infinity", &Residue::Reward::place_of_minus_infinity)
      .def_rw("place_of_plus_infinity", &Residue::Reward::place_of_plus_infinity);
  def_array(reward, "expected", &Residue::Reward::expected);

  nb::class_<Residue> residue(module, "Residue");
  residue.def(nb::init<>())
      .def_static("of", &Residue::of, nb::call_guard<nb::gil_scoped_release>())
      .def_rw("rewards", &Residue::rewards)
      .def_rw("probability_error", &Residue::probability_error)
      .def_rw("largest_correction", &Residue::largest_correction);
  def_array(residue, "probabilities", &Residue::probabilities);
  def_array(residue, "durations", &Residue::durations);
}

void bind_model_file(nb::module_& module) {
  nb::class_<ModelFile>(module, "ModelFile")
      .def_ro("num_states", &ModelFile::num_states)
      .def_ro("extras", &ModelFile::extras)
      .def_ro("arrays", &ModelFile::arrays)
      .def_prop_ro("options", [](ModelFile& self) -> ModelOptions& { return self.arrays.options; })
      .def("set_states",
           [](ModelFile& self, const std::string& name, const Input<StateIndex>& states) {
             self.arrays.options.state_sets[name] = copy_of(states);
           })
      .def("build", &ModelFile::build, nb::call_guard<Interruptible>())
      .def("restore", &ModelFile::restore, nb::call_guard<Interruptible>());

  nb::class_<ReadOptions>(module, "ReadOptions")
      .def("__init__", [](ReadOptions* self) { new (self) ReadOptions{.poll = check_signals}; })
      .def_rw("underlying_mdp", &ReadOptions::underlying_mdp)
      .def_rw("rates", &ReadOptions::rates)
      .def_rw("threads", &ReadOptions::threads);
}

}  // namespace

void bind_formats(nb::module_& module) {
  bind_extras(module);
  bind_residue(module);
  bind_model_file(module);

  module.def("read_drn", &read_one<read_drn>, "file"_a, "options"_a);
  module.def("read_cassandra", &read_one<read_cassandra>, "file"_a, "options"_a);
  module.def("read_explicit", &read_explicit_files, "transitions"_a, "labels"_a.none(),
             "states"_a.none(), "rewards"_a, "options"_a);
  module.def(
      "read_petsc",
      [](const FileInput& transitions, const FileInput& rewards) {
        return without_gil([&] { return read_petsc(file_of(transitions), file_of(rewards)); });
      },
      "transitions"_a, "rewards"_a);
  module.def("read_choices", &read_choice_arrays, "first_choice"_a, "first_branch"_a, "targets"_a,
             "probabilities"_a, "exit_rates"_a, "actions"_a, "action_names"_a, "action_labels"_a,
             "rewards"_a, "terminal"_a);

  def_writer(module, "write_drn", write_one<write_drn>);
  def_writer(module, "write_cassandra", write_one<write_cassandra>);
  def_writer(module, "write_prism_explicit", write_prism_explicit);
  def_writer(module, "write_storm_explicit", write_storm_explicit);
}

}  // namespace bellmanite::python
