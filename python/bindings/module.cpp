#include <nanobind/nanobind.h>

#include <exception>
#include <new>

#include "bellmanite/errors.hpp"
#include "table_columns.hpp"
#include "topics.hpp"

namespace {

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const bellmanite::InputError& error) {
    const nanobind::object type =
        nanobind::module_::import_("bellmanite.errors").attr("InputError");
    PyErr_Format(type.ptr(), "%s", error.what());
  } catch (const std::bad_alloc&) {
    PyErr_SetString(PyExc_MemoryError, "out of memory");
  }
}

}  // namespace

NB_MODULE(_core, module) {
  using namespace bellmanite::python;

  // Models held by a notebook or a traceback outlive the interpreter, and are no leak.
  nb::set_leak_warnings(false);
  module.attr("version") = BELLMANITE_VERSION;
  nb::register_exception_translator(&translate_error);

  bind_labels(module);
  bind_model_input(module);
  bind_model(module);
  bind_table_columns(module);
  bind_solution(module);
  bind_solve(module);
  bind_bellman(module);
  bind_formats(module);
  bind_analysis(module);
  bind_structured(module);
  bind_economics(module);
  bind_problems(module);
  bind_learning(module);
  bind_distributed(module);
  bind_lqr(module);
  bind_hjb(module);
  bind_level_set(module);
  bind_search(module);
  bind_games(module);
  bind_graphs(module);
  bind_hmm(module);
  bind_alignment(module);
}
