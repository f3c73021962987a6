#pragma once

// Between NumPy arrays and the library's spans and vectors.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/variant.h>

#include <memory>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "bellmanite/policy.hpp"
#include "topics.hpp"

namespace bellmanite::python {

/// An array from Python, of any shape, read as flat.
template <class T>
using Input = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;
/// A read-only array that looks into a C++ object.
template <class T>
using View = nb::ndarray<nb::numpy, const T, nb::ndim<1>>;
/// An array that Python owns.
template <class T>
using Output = nb::ndarray<nb::numpy, T, nb::ndim<1>>;

template <class T>
std::span<const T> span_of(const Input<T>& array) {
  return {array.data(), array.size()};
}

template <class T>
std::vector<T> copy_of(const Input<T>& array) {
  return {array.data(), array.data() + array.size()};
}

/// To be returned with `rv_policy::reference_internal`, which keeps the owner alive.
template <class Range>
View<typename Range::value_type> view_of(const Range& values) {
  return {values.data(), {values.size()}};
}

template <class T>
Output<T> hand_over(std::vector<T> values) {
  auto held = std::make_unique<std::vector<T>>(std::move(values));
  const nb::capsule owner(held.get(),
                          [](void* data) noexcept { delete static_cast<std::vector<T>*>(data); });
  std::vector<T>* const owned = held.release();
  return {owned->data(), {owned->size()}, owner};
}

/// A vector member as a property that is read as a view and written as a copy.
template <class Class, class T>
void def_array(nb::class_<Class>& bound, const char* name, std::vector<T> Class::* member) {
  bound.def_prop_rw(
      name, [member](const Class& self) { return view_of(self.*member); },
      [member](Class& self, const Input<T>& array) { self.*member = copy_of(array); });
}

/// The action of each state, or the probability of each pair.
using PolicyInput = std::variant<Input<ActionIndex>, Input<double>>;

inline Policy policy_of(const PolicyInput& input) {
  if (const auto* actions = std::get_if<Input<ActionIndex>>(&input)) return copy_of(*actions);
  return StochasticPolicy{copy_of(std::get<Input<double>>(input))};
}

}  // namespace bellmanite::python
