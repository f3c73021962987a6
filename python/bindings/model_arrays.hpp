#pragma once

// NumPy's arrays as those that a model is made from.

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "bellmanite/model_input.hpp"

namespace bellmanite::python {

// The width is looked at here, as trying one type after the other costs a microsecond an array.
using IntegerInput = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
using RewardInputs = std::vector<std::tuple<std::string, RewardOn, Input<double>>>;

inline Integers integers_of(const IntegerInput& array) {
  if (array.dtype() == nb::dtype<std::int32_t>()) {
    return std::span(static_cast<const std::int32_t*>(array.data()), array.size());
  }
  if (array.dtype() == nb::dtype<std::int64_t>()) {
    return std::span(static_cast<const std::int64_t*>(array.data()), array.size());
  }
  throw nb::type_error("expected an array of int32 or int64");
}

inline std::vector<RewardArray> rewards_of(const RewardInputs& inputs) {
  std::vector<RewardArray> rewards;
  rewards.reserve(inputs.size());
  for (const auto& [name, on, values] : inputs) rewards.push_back({span_of(values), on, name});
  return rewards;
}

}  // namespace bellmanite::python
