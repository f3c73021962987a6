#pragma once

#include <memory>

#include "structured/plan.hpp"

namespace bellmanite::detail::structured {

MemoryEstimate estimate_memory(const Structure& structure, const Tables& tables, const Plan& plan);

/// The model's tables, made on first need. First it refuses a solve that could not fit, with
/// `further` bytes more.
std::shared_ptr<const Tables> tables_if_they_fit(const Structure& structure, double further,
                                                 Team& team);

}  // namespace bellmanite::detail::structured
