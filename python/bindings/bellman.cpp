#include "bellmanite/bellman.hpp"

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <span>
#include <string_view>

#include "arrays.hpp"
#include "topics.hpp"

namespace bellmanite::python {
namespace {

template <class Result>
void def_operator(nb::module_& module, const char* name,
                  Result (*function)(const Mdp&, std::span<const double>, double,
                                     const BackupOptions&)) {
  module.def(name, [function](const Mdp& mdp, const Input<double>& values, double discount,
                              const BackupOptions& options) {
    return hand_over(
        without_gil([&] { return function(mdp, span_of(values), discount, options); }));
  });
}

template <class Result>
void def_operator(nb::module_& module, const char* name,
                  Result (*function)(const Mdp&, const Policy&, std::span<const double>, double,
                                     const BackupOptions&)) {
  module.def(
      name, [function](const Mdp& mdp, const PolicyInput& policy, const Input<double>& values,
                       double discount, const BackupOptions& options) {
        return hand_over(without_gil(
            [&] { return function(mdp, policy_of(policy), span_of(values), discount, options); }));
      });
}

}  // namespace

void bind_bellman(nb::module_& module) {
  nb::class_<BackupOptions>(module, "BackupOptions")
      .def(nb::init<>())
      .def_rw("minimize", &BackupOptions::minimize)
      .def_rw("reward", &BackupOptions::reward)
      .def_rw("threads", &BackupOptions::threads)
      .def_prop_rw(
          "instruction_set",
          [](const BackupOptions& self) { return name_of(self.instruction_set); },
          [](BackupOptions& self, std::string_view name) {
            self.instruction_set = parse_instruction_set(name);
          });

  def_operator(module, "q_from_v", &q_from_v);
  def_operator(module, "optimality_backup", &optimality_backup);
  def_operator(module, "optimality_backup_q", &optimality_backup_q);
  def_operator(module, "expectation_backup", &expectation_backup);
  def_operator(module, "expectation_backup_q", &expectation_backup_q);
  def_operator(module, "bellman_residual", &bellman_residual);
  def_operator(module, "greedy_policy", &greedy_policy);

  module.def("v_from_q", [](const Mdp& mdp, const Input<double>& q, const BackupOptions& options) {
    return hand_over(without_gil([&] { return v_from_q(mdp, span_of(q), options); }));
  });
  module.def(
      "policy_v_from_q", [](const Mdp& mdp, const Input<double>& q, const PolicyInput& policy) {
        return hand_over(without_gil([&] { return v_from_q(mdp, span_of(q), policy_of(policy)); }));
      });
  module.def(
      "greedy_policy_q", [](const Mdp& mdp, const Input<double>& q, const BackupOptions& options) {
        return hand_over(without_gil([&] { return greedy_policy_q(mdp, span_of(q), options); }));
      });
  module.def("uniform_policy",
             [](const Mdp& mdp) { return hand_over(uniform_policy(mdp).pair_probabilities); });
}

}  // namespace bellmanite::python
