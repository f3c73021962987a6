// The options of the methods with networks, and a Python object as a Q-network.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <vector>

#include "arrays.hpp"
#include "bellmanite/errors.hpp"
#include "bellmanite/learn/neural.hpp"
#include "learning/python_calls.hpp"

namespace bellmanite::python {
namespace {

using namespace learn;

Output<float> to_python(std::span<const float> numbers) {
  return hand_over(std::vector(numbers.begin(), numbers.end()));
}

void read_values(nb::handle result, std::span<float> q) {
  const auto values = nb::cast<Input<float>>(result);
  if (values.size() != q.size()) throw InputError("the network gave too many or too few values");
  std::ranges::copy(span_of(values), q.begin());
}

/// See _Bridge in learn/networks.py.
class PythonNetwork final : public QNetwork {
 public:
  explicit PythonNetwork(nb::object bridge) : bridge_(share(std::move(bridge))) {}

  void evaluate(Pass pass, std::span<const float> inputs, std::span<float> q) override {
    const char* name = pass == Pass::kOnline   ? "values"
                       : pass == Pass::kTarget ? "target_values"
                                               : "training_values";
    const nb::gil_scoped_acquire gil;
    read_values(bridge_->attr("ask")(name, to_python(inputs), q.size()), q);
  }
  void descend(std::span<const float> gradient, double step_size) override {
    const nb::gil_scoped_acquire gil;
    bridge_->attr("descend")(to_python(gradient), step_size);
  }
  void update_target(double part) override {
    const nb::gil_scoped_acquire gil;
    bridge_->attr("network").attr("update_target")(part);
  }
  [[nodiscard]] Function frozen() const override {
    const nb::gil_scoped_acquire gil;
    return [copy = share(bridge_->attr("frozen")())](std::span<const float> inputs,
                                                     std::span<float> q) {
      const nb::gil_scoped_acquire held;
      read_values((*copy)(to_python(inputs), q.size()), q);
    };
  }
  [[nodiscard]] std::vector<std::uint8_t> save() const override {
    const nb::gil_scoped_acquire gil;
    const nb::bytes saved(bridge_->attr("network").attr("save")());
    const auto* first = static_cast<const std::uint8_t*>(saved.data());
    return {first, first + saved.size()};
  }
  void restore(std::span<const std::uint8_t> saved) override {
    const nb::gil_scoped_acquire gil;
    bridge_->attr("network").attr("restore")(nb::bytes(saved.data(), saved.size()));
  }

 private:
  std::shared_ptr<nb::object> bridge_;
};

}  // namespace

void bind_networks(nb::module_& module) {
  nb::class_<Convolution>(module, "Convolution")
      .def(nb::init<std::int32_t, std::int32_t, std::int32_t>());
  nb::class_<NetworkLayer> layer(module, "NetworkLayer");
  def_array(layer, "weights", &NetworkLayer::weights);
  def_array(layer, "biases", &NetworkLayer::biases);
  layer.def(nb::init<>())
      .def_rw("shape", &NetworkLayer::shape)
      .def_rw("stride", &NetworkLayer::stride);

  using N = NetworkOptions;
  nb::class_<N>(module, "NetworkOptions")
      .def_rw("hidden", &N::hidden)
      .def_rw("convolutions", &N::convolutions)
      .def_rw("dueling", &N::dueling)
      .def_rw("one_hot", &N::one_hot)
      .def_rw("scale_inputs", &N::scale_inputs)
      .def_rw("brightest", &N::brightest)
      .def_rw("max_gradient_norm", &N::max_gradient_norm)
      .def_rw("weights", &N::weights)
      .def_prop_rw(
          "instruction_set", [](const N& self) { return name_of(self.instruction_set); },
          [](N& self, std::string_view name) {
            self.instruction_set = parse_instruction_set(name);
          })
      .def("set_own", [](N& self, nb::object bridge) {
        self.own = std::make_shared<PythonNetwork>(std::move(bridge));
      });

  nb::class_<Dqn>(module, "Dqn")
      .def(nb::init<>())
      .def_rw("network", &Dqn::network)
      .def_rw("double", &Dqn::double_q)
      .def_rw("n", &Dqn::n)
      .def_rw("prioritized", &Dqn::prioritized)
      .def_rw("priority_exponent", &Dqn::priority_exponent)
      .def_rw("importance_exponent", &Dqn::importance_exponent)
      .def_rw("hold", &Dqn::hold)
      .def_rw("batch_size", &Dqn::batch_size)
      .def_rw("buffer_size", &Dqn::buffer_size)
      .def_rw("warm_up", &Dqn::warm_up)
      .def_rw("train_every", &Dqn::train_every)
      .def_rw("updates", &Dqn::updates)
      .def_rw("target_every", &Dqn::target_every)
      .def_rw("target_share", &Dqn::target_share)
      .def_rw("huber", &Dqn::huber)
      .def_rw("reward_scale", &Dqn::reward_scale);
  using Fitted = NeuralFittedValueIteration;
  nb::class_<Fitted>(module, "NeuralFittedValueIteration")
      .def(nb::init<>())
      .def_rw("network", &Fitted::network)
      .def_rw("samples", &Fitted::samples)
      .def_rw("updates", &Fitted::updates)
      .def_rw("batch_size", &Fitted::batch_size);
  nb::class_<Feudal>(module, "Feudal")
      .def(nb::init<>())
      .def_rw("levels", &Feudal::levels)
      .def_rw("period", &Feudal::period)
      .def_rw("worker_discount", &Feudal::worker_discount)
      .def_rw("worker_epsilon", &Feudal::worker_epsilon);
}

}  // namespace bellmanite::python
