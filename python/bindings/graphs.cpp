#include "bellmanite/graphs.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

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
std::variant<graphs::ShortestPaths<Weight>, graphs::Cycle> paths_or_cycle(
    const graphs::Graph<Weight>& graph, const std::vector<Node>& sources,
    const graphs::PathOptions& options, const Listener& listener) {
  try {
    return watch(options, listener, [&](const graphs::PathOptions& watched) {
      return graphs::shortest_paths(graph, sources, watched);
    });
  } catch (graphs::NegativeCycleError& error) {
    return std::move(error.cycle);
  }
}

/// With inf where unreached. Nothing if a double would round one of them.
std::optional<Output<double>> distances_as_doubles(
    const graphs::ShortestPaths<std::int64_t>& paths) {
  constexpr std::int64_t kLargest = std::int64_t{1} << 53;
  std::vector<double> doubles(paths.distances.size(), graphs::kUnreached<double>);
  for (std::size_t at = 0; at < doubles.size(); ++at) {
    const std::int64_t distance = paths.distances[at];
    if (distance == graphs::kUnreached<std::int64_t>) continue;
    if (distance < -kLargest || distance > kLargest) return std::nullopt;
    doubles[at] = static_cast<double>(distance);
  }
  return hand_over(std::move(doubles));
}

template <class Weight>
auto bind_shortest_paths(nb::module_& module, const char* name) {
  using Paths = graphs::ShortestPaths<Weight>;
  return nb::class_<Paths>(module, name)
      .def_prop_ro("distances", [](const Paths& paths) { return view_of(paths.distances); })
      .def_prop_ro("predecessors", [](const Paths& paths) { return view_of(paths.predecessors); })
      .def_prop_ro("arcs", [](const Paths& paths) { return view_of(paths.arcs); });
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

  bind_shortest_paths<std::int64_t>(module, "IntegerPaths")
      .def("as_doubles", &distances_as_doubles);
  bind_shortest_paths<double>(module, "RealPaths")
      .def(
          "as_doubles",
          [](const graphs::ShortestPaths<double>& paths) { return view_of(paths.distances); },
          nb::rv_policy::reference_internal);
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
