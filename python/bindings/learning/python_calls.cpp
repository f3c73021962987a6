#include "learning/python_calls.hpp"

#include <nanobind/stl/optional.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "arrays.hpp"
#include "bellmanite/errors.hpp"

namespace bellmanite::python {
namespace {

using learn::Event;

void check_count(std::size_t found, std::size_t wanted, const char* what) {
  if (found == wanted) return;
  throw InputError(std::string(what) + " has " + std::to_string(found) + " numbers, not " +
                   std::to_string(wanted));
}

template <class From, class To>
bool convert(const Py_buffer& view, std::span<To> out, const char* what) {
  check_count(view.len / sizeof(From), out.size(), what);
  std::copy_n(static_cast<const From*>(view.buf), out.size(), out.begin());
  return true;
}

/// For the usual types, without making an object: a step of a small environment takes only a few
/// microseconds.
template <class To>
bool read_buffer(nb::handle source, std::span<To> out, const char* what) {
  Py_buffer view;
  if (PyObject_CheckBuffer(source.ptr()) == 0) return false;
  if (PyObject_GetBuffer(source.ptr(), &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) {
    PyErr_Clear();
    return false;
  }
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> release(&view, &PyBuffer_Release);
  const char type = view.format[1] == '\0' ? view.format[0] : '\0';
  if (type == 'B' || type == '?') return convert<std::uint8_t>(view, out, what);
  if (type == 'b') return convert<std::int8_t>(view, out, what);
  if constexpr (std::is_same_v<To, double>) {
    if (type == 'f') return convert<float>(view, out, what);
    if (type == 'd') return convert<double>(view, out, what);
    if (type == 'l') return convert<long>(view, out, what);
  }
  return false;
}

template <class To>
void read_any(nb::handle source, std::span<To> out, const char* what, const char* type) {
  if (read_buffer(source, out, what)) return;
  read_buffer(nb::module_::import_("numpy").attr("ascontiguousarray")(source, type), out, what);
}

class PythonRun final : public learn::Run {
 public:
  /// `calls` are step(actions), restart(ended) or None if a step does that, and what reset gave.
  PythonRun(const learn::Spaces& spaces, const nb::object& adapter, const nb::tuple& calls)
      : spaces_(spaces),
        size_(spaces.size()),
        batched_(nb::cast<bool>(adapter.attr("batched"))),
        first_action_(nb::cast<std::int64_t>(adapter.attr("first_action"))),
        step_(share(calls[0])),
        restart_(share(calls[1])),
        mask_key_(share(nb::str("action_mask"))),
        vectors_(spaces.pixels ? 0 : size_ * spaces.copies),
        pixels_(spaces.pixels ? size_ * spaces.copies : 0),
        masks_(spaces.masked ? std::int64_t{spaces.num_actions} * spaces.copies : 0),
        numbers_(3 * std::int64_t{spaces.copies}),
        steps_(spaces.copies) {
    look(calls[2][0], calls[2][1]);
  }

  std::span<const learn::Step> step(std::span<const ActionIndex> actions) override {
    if (std::exchange(fresh_, false)) return steps_;
    const nb::gil_scoped_acquire gil;
    if (!restart_->is_none() && std::ranges::any_of(steps_, has_ended)) {
      restart();
    } else {
      move(actions);
    }
    return steps_;
  }

 private:
  static bool has_ended(const learn::Step& step) {
    return step.event == Event::kTerminated || step.event == Event::kTruncated;
  }

  void restart() {
    nb::list ended;
    for (learn::Step& step : steps_) {
      ended.append(has_ended(step));
      step.event = has_ended(step) ? Event::kStarted : Event::kWaiting;
    }
    const nb::object result = (*restart_)(ended);
    look(result[0], result[1]);
  }

  void move(std::span<const ActionIndex> actions) {
    nb::object result;
    if (batched_) {
      std::vector<std::int64_t> all(actions.begin(), actions.end());
      for (std::int64_t& action : all) action += first_action_;
      result = (*step_)(hand_over(std::move(all)));
    } else {
      result = (*step_)(first_action_ + actions[0]);
    }
    if (!nb::isinstance<nb::tuple>(result) || nb::len(result) != 5) {
      throw InputError(
          "the environment's step must return (observation, reward, terminated, truncated, info)");
    }
    const auto parts = nb::borrow<nb::tuple>(result);
    const std::size_t copies = steps_.size();
    const std::span<double> numbers(numbers_);
    read_numbers(parts[1], numbers.first(copies), "the environment's reward");
    read_numbers(parts[2], numbers.subspan(copies, copies), "the environment's terminated");
    read_numbers(parts[3], numbers.last(copies), "the environment's truncated");
    for (std::size_t copy = 0; copy < copies; ++copy) {
      learn::Step& step = steps_[copy];
      step.reward = numbers[copy];
      step.event = has_ended(step)                   ? Event::kStarted
                   : numbers[copies + copy] != 0     ? Event::kTerminated
                   : numbers[2 * copies + copy] != 0 ? Event::kTruncated
                                                     : Event::kMoved;
    }
    look(parts[0], parts[4]);
  }

  void look(nb::handle observations, nb::handle info) {
    if (spaces_.pixels) {
      read_numbers(observations, pixels_, "the environment's observation");
    } else {
      read_numbers(observations, vectors_, "the environment's observation");
    }
    const nb::handle mask =
        nb::isinstance<nb::dict>(info) ? PyDict_GetItem(info.ptr(), mask_key_->ptr()) : nullptr;
    if (mask.is_valid() && !spaces_.masked) {
      throw InputError("the environment gives an action_mask after a step, but none after reset");
    }
    if (mask.is_valid()) read_numbers(mask, masks_, "the environment's action_mask");
    for (std::size_t copy = 0; copy < steps_.size(); ++copy) {
      // Nothing is learned from where an episode terminates, so that may be anything.
      if (steps_[copy].event == Event::kTerminated) continue;
      const auto part = [&](const auto& all) {
        return std::span(all).subspan(copy * (all.size() / steps_.size()),
                                      all.size() / steps_.size());
      };
      learn::Observation& seen = steps_[copy].observation;
      seen = {state_at(part(vectors_)), part(vectors_), part(pixels_), {}};
      if (mask.is_valid()) seen.mask = part(masks_);
    }
  }

  /// Checks a vector, and gives its number if states have one.
  [[nodiscard]] StateIndex state_at(std::span<const double> vector) const {
    const bool numbered = spaces_.num_states > 0;
    double state = 0;
    for (std::size_t entry = 0; entry < vector.size(); ++entry) {
      const double value = vector[entry];
      const double low = spaces_.low[entry];
      const double high = spaces_.high[entry];
      if (numbered ? !(value >= low && value <= high && value == std::floor(value))
                   : std::isnan(value)) {
        throw InputError(
            nb::str("entry {} of the environment's observation is {:g}, outside its space")
                .format(entry, value)
                .c_str());
      }
      if (numbered) state = state * (high - low + 1) + (value - low);
    }
    return numbered ? static_cast<StateIndex>(state) : -1;
  }

  const learn::Spaces& spaces_;
  std::int64_t size_;
  bool batched_;
  std::int64_t first_action_;
  std::shared_ptr<nb::object> step_;
  std::shared_ptr<nb::object> restart_;
  std::shared_ptr<nb::object> mask_key_;
  std::vector<double> vectors_;
  std::vector<std::uint8_t> pixels_;
  std::vector<std::uint8_t> masks_;
  std::vector<double> numbers_;
  std::vector<learn::Step> steps_;
  bool fresh_ = true;
};

class PythonEnvironment final : public learn::Environment {
 public:
  PythonEnvironment(learn::Spaces given, nb::object adapter)
      : Environment(std::move(given)), adapter_(share(std::move(adapter))) {}

  [[nodiscard]] std::unique_ptr<learn::Run> open(std::uint64_t seed,
                                                 const learn::Episodes& episodes) const override {
    const nb::gil_scoped_acquire gil;
    const nb::object calls =
        adapter_->attr("open")(seed, episodes.max_steps, episodes.exploring_starts);
    return std::make_unique<PythonRun>(spaces(), *adapter_, nb::cast<nb::tuple>(calls));
  }

  [[nodiscard]] std::optional<learn::KnownModel> known_model() const override {
    const nb::gil_scoped_acquire gil;
    return learn::KnownModel{nb::cast<Mdp>(adapter_->attr("known_model")())};
  }

 private:
  std::shared_ptr<nb::object> adapter_;
};

class PythonSimulator final : public learn::Simulator {
 public:
  PythonSimulator(learn::Spaces given, std::int64_t limit, nb::object first, nb::object anywhere,
                  nb::object step)
      : Simulator(std::move(given), 0, limit),
        start_(share(std::move(first))),
        scatter_(share(std::move(anywhere))),
        step_(share(std::move(step))) {}

  void start(std::span<double> state, learn::Random& random) const override {
    const nb::gil_scoped_acquire gil;
    read_state((*start_)(random.bits()), state, "the state from start");
  }
  void scatter(std::span<double> state, learn::Random& random) const override {
    const nb::gil_scoped_acquire gil;
    read_state((*scatter_)(random.bits()), state, "the state from scatter");
  }
  learn::Transition advance(std::span<double> state, ActionIndex action,
                            learn::Random& random) const override {
    const nb::gil_scoped_acquire gil;
    const nb::object result =
        (*step_)(hand_over(std::vector(state.begin(), state.end())), action, random.bits());
    if (!nb::isinstance<nb::tuple>(result) || nb::len(result) != 3) {
      throw InputError("step must return (next state, reward, terminated)");
    }
    double reward = 0;
    read_numbers(result[1], {&reward, 1}, "the reward from step");
    const bool terminated = static_cast<bool>(nb::bool_(nb::object(result[2])));
    read_state(result[0], state, "the state from step");
    return {reward, terminated};
  }

 private:
  static void read_state(nb::handle given, std::span<double> state, const char* what) {
    read_numbers(given, state, what);
    if (!std::ranges::all_of(state, [](double entry) { return std::isfinite(entry); })) {
      throw InputError(std::string(what) + " is not finite");
    }
  }

  std::shared_ptr<nb::object> start_;
  std::shared_ptr<nb::object> scatter_;
  std::shared_ptr<nb::object> step_;
};

}  // namespace

void read_numbers(nb::handle source, std::span<double> out, const char* what) {
  if (out.size() == 1 && (PyFloat_Check(source.ptr()) || PyLong_Check(source.ptr()))) {
    out[0] =
        PyLong_Check(source.ptr()) ? PyLong_AsDouble(source.ptr()) : PyFloat_AsDouble(source.ptr());
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    return;
  }
  read_any(source, out, what, "float64");
}

void read_numbers(nb::handle source, std::span<std::uint8_t> out, const char* what) {
  read_any(source, out, what, "uint8");
}

std::function<void(const learn::Observation&, std::span<double>)> of_observations(
    nb::object function, const char* what) {
  return [held = share(std::move(function)), what](const learn::Observation& seen,
                                                   std::span<double> out) {
    const nb::gil_scoped_acquire gil;
    const nb::object numbers =
        seen.pixels.empty()
            ? nb::cast(hand_over(std::vector(seen.vector.begin(), seen.vector.end())))
            : nb::cast(hand_over(std::vector(seen.pixels.begin(), seen.pixels.end())));
    read_numbers((*held)(seen.state, numbers), out, what);
  };
}

std::shared_ptr<const learn::Environment> python_environment(learn::Spaces spaces,
                                                             nb::object adapter) {
  return std::make_shared<PythonEnvironment>(std::move(spaces), std::move(adapter));
}

std::shared_ptr<const learn::Simulator> python_simulator(learn::Spaces spaces,
                                                         std::int64_t max_episode_steps,
                                                         nb::object start, nb::object scatter,
                                                         nb::object step) {
  return std::make_shared<PythonSimulator>(std::move(spaces), max_episode_steps, std::move(start),
                                           std::move(scatter), std::move(step));
}

}  // namespace bellmanite::python
