#include "bellmanite/sequences/hmm.hpp"

#include <nanobind/stl/tuple.h>

#include <exception>
#include <tuple>
#include <variant>

#include "arrays.hpp"
#include "interruptible.hpp"
#include "topics.hpp"
#include "watch.hpp"

namespace bellmanite::python {
namespace {

using sequences::Hmm;
using sequences::HmmOptions;
using ObservedValues = std::variant<Input<std::int64_t>, Input<double>, Input<std::int32_t>>;
using SequenceLengths = std::optional<Input<std::int64_t>>;

sequences::Observations observations_of(const ObservedValues& values,
                                        const SequenceLengths& lengths) {
  sequences::Observations observations;
  std::visit([&](const auto& array) { observations.values = span_of(array); }, values);
  if (lengths) observations.lengths = span_of(*lengths);
  return observations;
}

/// Binds a method that is work(model, observations, options), and then finish(result).
template <class Options, class Work, class Finish>
void def_pass(nb::class_<Hmm>& bound, const char* name, Work work, Finish finish) {
  bound.def(
      name,
      [work, finish](const Hmm& model, const ObservedValues& values, const SequenceLengths& lengths,
                     const Options& options, const Listener& listener) {
        const sequences::Observations observations = observations_of(values, lengths);
        return finish(watch(options, listener, [&](const Options& watched) {
          return work(model, observations, watched);
        }));
      },
      nb::arg("values").noconvert(), nb::arg("lengths").none(), nb::arg("options"),
      nb::arg("listener").none());
}

void translate_impossible(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const sequences::ImpossibleSequenceError& error) {
    const nb::object type =
        nb::module_::import_("bellmanite.sequences.hmm_results").attr("ImpossibleSequenceError");
    PyErr_SetObject(type.ptr(), type(error.what(), error.sequence, error.position).ptr());
  }
}

void bind_hmm_parameters(nb::module_& module) {
  using sequences::BaumWelchOptions;
  using sequences::Categorical;
  using sequences::Gaussian;

  nb::class_<HmmOptions>(module, "HmmOptions")
      .def(nb::init<>())
      .def_rw("threads", &HmmOptions::threads);
  nb::class_<BaumWelchOptions, HmmOptions>(module, "BaumWelchOptions")
      .def(nb::init<>())
      .def_rw("rtol", &BaumWelchOptions::rtol)
      .def_rw("atol", &BaumWelchOptions::atol)
      .def_rw("max_iterations", &BaumWelchOptions::max_iterations)
      .def_rw("time_limit", &BaumWelchOptions::time_limit)
      .def_rw("learn_start", &BaumWelchOptions::learn_start)
      .def_rw("learn_transitions", &BaumWelchOptions::learn_transitions)
      .def_rw("learn_emissions", &BaumWelchOptions::learn_emissions)
      .def_rw("min_variance", &BaumWelchOptions::min_variance);

  nb::class_<sequences::GivenLikelihoods>(module, "GivenLikelihoods").def(nb::init<>());
  nb::class_<Categorical> categorical(module, "CategoricalEmissions");
  categorical.def(nb::init<>()).def_rw("num_symbols", &Categorical::num_symbols);
  def_array(categorical, "probabilities", &Categorical::probabilities);
  nb::class_<Gaussian> gaussian(module, "GaussianEmissions");
  gaussian.def(nb::init<>())
      .def_rw("dimensions", &Gaussian::dimensions)
      .def_rw("full", &Gaussian::full);
  def_array(gaussian, "means", &Gaussian::means);
  def_array(gaussian, "covariances", &Gaussian::covariances);
}

}  // namespace

void bind_hmm(nb::module_& module) {
  nb::register_exception_translator(&translate_impossible);
  bind_hmm_parameters(module);

  nb::class_<Hmm> bound(module, "Hmm");
  bound
      .def("__init__",
           [](Hmm* self, const Input<double>& start, const Input<double>& transitions,
              const sequences::Emissions& emissions) {
             new (self) Hmm(copy_of(start), copy_of(transitions), emissions);
           })
      .def_static(
          "guess",
          [](std::int32_t states, const sequences::Emissions& shape, const ObservedValues& values,
             std::uint64_t seed) {
            const sequences::Observations observations = observations_of(values, std::nullopt);
            const Interruptible interruptible;
            return guess_hmm(states, shape, observations, seed);
          },
          nb::arg("states"), nb::arg("shape"), nb::arg("values").noconvert(), nb::arg("seed"))
      .def_prop_ro("start", [](const Hmm& model) { return view_of(model.start()); })
      .def_prop_ro("transitions", [](const Hmm& model) { return view_of(model.transitions()); })
      .def_prop_ro("emissions", &Hmm::emissions)
      .def("sample", [](const Hmm& model, std::int64_t length, std::uint64_t seed) {
        auto drawn = watch(HmmOptions{}, std::nullopt, [&](const HmmOptions& watched) {
          return sample(model, length, seed, watched);
        });
        return std::tuple(hand_over(std::move(drawn.states)), hand_over(std::move(drawn.symbols)),
                          hand_over(std::move(drawn.values)));
      });

  for (const bool allows : {false, true}) {
    def_pass<HmmOptions>(
        bound, allows ? "log_likelihoods_or_minus_infinity" : "log_likelihoods",
        [allows](const auto&... arguments) { return log_likelihoods(arguments..., allows); },
        &hand_over<double>);
  }
  def_pass<HmmOptions>(bound, "viterbi", &sequences::viterbi, [](sequences::BestPaths paths) {
    return std::tuple(hand_over(std::move(paths.states)),
                      hand_over(std::move(paths.log_probabilities)));
  });
  const auto hand_over_both = [](sequences::StateProbabilities result) {
    return std::tuple(hand_over(std::move(result.probabilities)),
                      hand_over(std::move(result.log_likelihoods)));
  };
  def_pass<HmmOptions>(bound, "forward_backward", &sequences::forward_backward, hand_over_both);
  def_pass<HmmOptions>(bound, "filter", &sequences::filter, hand_over_both);
  def_pass<sequences::BaumWelchOptions>(
      bound, "baum_welch", &sequences::baum_welch, [](sequences::HmmFit fit) {
        return std::tuple(std::move(fit.model), hand_over(std::move(fit.log_likelihoods)),
                          fit.converged);
      });
}

}  // namespace bellmanite::python
