#pragma once

#include <memory>

#include "backends/cuda/resident_model.hpp"
#include "backends/operator.hpp"

namespace bellmanite::cuda {

/// An operator on the context's device. `twin` is the CPU's for the same equation. It confirms
/// every backup that a bound rests on, and takes the steps that are sequential by nature.
std::unique_ptr<detail::Operator> make_device_operator(std::unique_ptr<detail::Operator> twin,
                                                       std::unique_ptr<ResidentModel> model,
                                                       detail::Context& context);

}  // namespace bellmanite::cuda
