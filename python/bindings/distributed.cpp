#include "bellmanite/distributed.hpp"

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model_arrays.hpp"
#include "topics.hpp"
#include "watch.hpp"

namespace bellmanite::python {
namespace {

using namespace nb::literals;

/// Calls mpi4py's own methods, so no Python code runs, and no signal handler can throw, between one
/// message of an exchange and the next.
class Mpi4pyCommunicator final : public Communicator {
 public:
  Mpi4pyCommunicator(nb::object comm, int ranks_on_machine)
      : comm_(std::move(comm)),
        doubles_(nb::module_::import_("mpi4py.MPI").attr("DOUBLE")),
        rank_(nb::cast<int>(comm_.attr("rank"))),
        size_(nb::cast<int>(comm_.attr("size"))),
        ranks_on_machine_(ranks_on_machine) {}

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  [[nodiscard]] int ranks_on_machine() const override { return ranks_on_machine_; }

  void all_gather(std::span<const std::byte> own, std::span<std::byte> all) override {
    const nb::gil_scoped_acquire gil;
    comm_.attr("Allgather")(memory(own, PyBUF_READ), memory(all, PyBUF_WRITE));
  }

  void start_exchange(std::span<const Message> sends, std::span<const Message> receives) override {
    const nb::gil_scoped_acquire gil;
    const auto post = [&](const char* method, std::span<const Message> messages) {
      for (const auto& [peer, numbers] : messages) {
        const nb::object buffer = memory(std::as_bytes(numbers), PyBUF_WRITE);
        requests_.push_back(comm_.attr(method)(nb::make_tuple(buffer, doubles_), peer, 0));
      }
    };
    post("Irecv", receives);
    post("Isend", sends);
  }

  void finish_exchange() override {
    const nb::gil_scoped_acquire gil;
    for (const nb::object& request : std::exchange(requests_, {})) request.attr("Wait")();
  }

 private:
  static nb::object memory(std::span<const std::byte> bytes, int access) {
    static char nothing = 0;
    char* data = const_cast<char*>(reinterpret_cast<const char*>(bytes.data()));
    PyObject* view =
        PyMemoryView_FromMemory(bytes.empty() ? &nothing : data, std::ssize(bytes), access);
    if (view == nullptr) throw nb::python_error();
    return nb::steal(view);
  }

  // Python owns this object, so these go with the GIL held.
  nb::object comm_;
  nb::object doubles_;
  std::vector<nb::object> requests_;
  int rank_;
  int size_;
  int ranks_on_machine_;
};

using SharedCommunicator = std::shared_ptr<Mpi4pyCommunicator>;
using Range = std::pair<StateIndex, StateIndex>;

/// A solution, and why it missed its accuracy if it did.
template <class Found, class Solver>
std::pair<Found, std::optional<std::string>> run(const SolveOptions& options,
                                                 const Listener& listener, const Solver& solver) {
  using Result = std::pair<Found, std::optional<std::string>>;
  return watch(options, listener, [&](const SolveOptions& watched) -> Result {
    try {
      return {solver(watched), std::nullopt};
    } catch (const AccuracyErrorOf<Found>& error) {
      return {error.solution(), error.what()};
    }
  });
}

void bind_distributed_model(nb::class_<DistributedMdp> mdp) {
  mdp.def_static(
         "from_pairs",
         [](const SharedCommunicator& communicator, Range own, std::int64_t num_states,
            const IntegerInput& states, const IntegerInput& actions, const RewardInputs& rewards,
            const IntegerInput& row_starts, const IntegerInput& next_states,
            const Input<double>& probabilities, bool share, const ModelOptions& options) {
           PairArrays pairs{num_states,
                            integers_of(states),
                            integers_of(actions),
                            rewards_of(rewards),
                            integers_of(row_starts),
                            integers_of(next_states),
                            span_of(probabilities)};
           if (share) pairs.owner = std::make_shared<const Input<double>>(probabilities);
           return without_gil([&] {
             return DistributedMdp::from_pairs(communicator, {own.first, own.second}, pairs,
                                               options);
           });
         })
      .def_static("from_rows",
                  [](const SharedCommunicator& communicator, Range own, std::int64_t num_states,
                     const IntegerInput& states, const IntegerInput& actions,
                     const IntegerInput& next_states, const Input<double>& probabilities,
                     const RewardInputs& rewards, const ModelOptions& options) {
                    const RowArrays rows{num_states,
                                         integers_of(states),
                                         integers_of(actions),
                                         integers_of(next_states),
                                         span_of(probabilities),
                                         rewards_of(rewards)};
                    return without_gil([&] {
                      return DistributedMdp::from_rows(communicator, {own.first, own.second}, rows,
                                                       options);
                    });
                  })
      .def_prop_ro("summary", &DistributedMdp::summary)
      .def_prop_ro("num_ghosts", &DistributedMdp::num_ghosts)
      .def_prop_ro("actions", &DistributedMdp::actions);
}

}  // namespace

void bind_distributed(nb::module_& module) {
  nb::class_<Mpi4pyCommunicator>(module, "Communicator")
      .def(nb::init<nb::object, int>())
      .def("even_share", [](const Mpi4pyCommunicator& self, std::int64_t num_states) {
        const StateRange own = even_share(num_states, self);
        return Range(own.begin, own.end);
      });
  bind_distributed_model({module, "DistributedMdp"});
  nb::class_<DistributedSolution, SolutionBase>(module, "DistributedSolution")
      .def_ro("initial_value", &DistributedSolution::initial_value);

  module.def(
      "solve_distributed",
      [](const DistributedMdp& mdp, const std::optional<PolicyInput>& policy,
         const Criterion& criterion, const SolveOptions& options, const Listener& listener) {
        return run<DistributedSolution>(options, listener, [&](const SolveOptions& watched) {
          return policy ? evaluate(mdp, policy_of(*policy), criterion, watched)
                        : solve(mdp, criterion, watched);
        });
      },
      "mdp"_a, "policy"_a.none(), "criterion"_a, "options"_a, "listener"_a.none());
  module.def(
      "solve_replicated",
      [](const SharedCommunicator& communicator, const Mdp& mdp,
         const std::optional<PolicyInput>& policy, const Criterion& criterion,
         const SolveOptions& options, const Listener& listener) {
        return run<Solution>(options, listener, [&](const SolveOptions& watched) {
          return policy ? evaluate(mdp, policy_of(*policy), criterion, watched, communicator)
                        : solve(mdp, criterion, watched, communicator);
        });
      },
      "communicator"_a, "mdp"_a, "policy"_a.none(), "criterion"_a, "options"_a,
      "listener"_a.none());
}

}  // namespace bellmanite::python
