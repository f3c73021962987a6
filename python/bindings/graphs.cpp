#include "bellmanite/graphs.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#include <string>
#include <tuple>
#include <variant>

#include "arrays.hpp"
#include "interruptible.hpp"
#include "topics.hpp"
#include "watch.hpp"

namespace bellmanite::python {
namespace {

using graphs::Arc;
using graphs::Node;

template <class Weight>
using PathsOrCycle =
    std::variant<std::tuple<Output<Weight>, Output<Node>, Output<Arc>>, graphs::Cycle>;

template <class Weight>
PathsOrCycle<Weight> paths_or_cycle(const graphs::Graph<Weight>& graph, const Input<Node>& sources,
                                    const graphs::PathOptions& options, const Listener& listener) {
  try {
    auto paths = watch(options, listener, [&](const graphs::PathOptions& watched) {
      return graphs::shortest_paths(graph, span_of(sources), watched);
    });
    return std::tuple(hand_over(std::move(paths.distances)),
                      hand_over(std::move(paths.predecessors)), hand_over(std::move(paths.arcs)));
  } catch (graphs::NegativeCycleError& error) {
    return std::move(error.cycle);
  }
}

template <class Weight>
void bind_graph(nb::module_& module, const char* name) {
  using Graph = graphs::Graph<Weight>;
  nb::class_<Graph>(module, name)
      .def_static("of_arcs",
                  [](std::int64_t num_nodes, const Input<Node>& tails, const Input<Node>& heads,
                     const Input<Weight>& weights) {
                    return without_gil([&] {
                      return Graph(num_nodes, span_of(tails), span_of(heads), span_of(weights));
                    });
                  })
      .def_static(
          "of_rows",
          [](const Input<Arc>& first_arcs, const Input<Node>& heads, const Input<Weight>& weights) {
            return without_gil(
                [&] { return Graph(span_of(first_arcs), span_of(heads), span_of(weights)); });
          })
      .def("arcs",
           [](const Graph& graph) {
             std::vector<Node> tails(graph.num_arcs());
             std::vector<Node> heads(graph.num_arcs());
             std::vector<Weight> weights(graph.num_arcs());
             for (Node tail = 0, place = 0; tail < graph.num_nodes(); ++tail) {
               for (; place < graph.first_arcs()[tail + 1]; ++place) {
                 const Arc arc = graph.given_arc(place);
                 tails[arc] = tail;
                 heads[arc] = graph.heads()[place];
                 weights[arc] = graph.weights()[place];
               }
             }
             return std::tuple(hand_over(std::move(tails)), hand_over(std::move(heads)),
                               hand_over(std::move(weights)));
           })
      .def_prop_ro("num_nodes", &Graph::num_nodes)
      .def_prop_ro("num_arcs", &Graph::num_arcs)
      .def_prop_ro("num_negative_arcs", &Graph::num_negative_arcs)
      .def_prop_ro("largest_weight", &Graph::largest_weight)
      .def_prop_ro("has_whole_weights", &Graph::has_whole_weights)
      .def("shortest_paths", &paths_or_cycle<Weight>, nb::arg("sources"), nb::arg("options"),
           nb::arg("listener").none())
      .def(
          "negative_cycle",
          [](const Graph& graph, const graphs::PathOptions& options, const Listener& listener) {
            return watch(options, listener, [&](const graphs::PathOptions& watched) {
              return graphs::negative_cycle(graph, watched);
            });
          },
          nb::arg("options"), nb::arg("listener").none());
}

}  // namespace

void bind_graphs(nb::module_& module) {
  using graphs::Cycle;
  using graphs::PathOptions;

  nb::class_<PathOptions>(module, "PathOptions")
      .def(nb::init<>())
      .def_rw("rtol", &PathOptions::rtol)
      .def_rw("atol", &PathOptions::atol)
      .def_rw("nearest", &PathOptions::nearest)
      .def_rw("threads", &PathOptions::threads);

  nb::class_<Cycle>(module, "GraphCycle")
      .def_prop_ro("nodes", [](const Cycle& cycle) { return view_of(cycle.nodes); })
      .def_prop_ro("arcs", [](const Cycle& cycle) { return view_of(cycle.arcs); })
      .def_ro("weight", &Cycle::weight);

  bind_graph<std::int64_t>(module, "IntegerGraph");
  bind_graph<double>(module, "RealGraph");

  module.def("read_dimacs", [](const std::string& name, const Input<std::uint8_t>& bytes) {
    const File file{name, {reinterpret_cast<const char*>(bytes.data()), bytes.size()}};
    return without_gil([&] { return graphs::read_dimacs(file, {.poll = check_signals}); });
  });
  module.def("path_to", [](Node target, const Input<Node>& predecessors) {
    return hand_over(graphs::path_to(target, span_of(predecessors)));
  });
}

}  // namespace bellmanite::python
