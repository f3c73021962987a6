#include <nanobind/nanobind.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>

#include <utility>

#include "bellmanite/sampler.hpp"
#include "topics.hpp"

namespace bellmanite::python {

void bind_learning(nb::module_& module) {
  nb::class_<Sampler>(module, "Sampler")
      .def(nb::init<Mdp, std::string_view>(), nb::call_guard<nb::gil_scoped_release>())
      .def("start", &Sampler::start)
      .def("step",
           [](const Sampler& sampler, StateIndex state, ActionIndex action, std::uint64_t bits) {
             const Sample sample = sampler.step(state, action, bits);
             return std::pair(sample.next_state, sample.reward);
           });
}

}  // namespace bellmanite::python
