#pragma once

#include <string_view>

#include "bellmanite/criteria.hpp"
#include "structured/structure.hpp"

namespace bellmanite::detail::structured {

/// 1 for an average.
double discount_of(const Criterion& criterion);

/// The same. It refuses a question that only a flat model
/// can answer, and a policy that does not suit it.
double checked_discount(const Structure& structure, const Criterion& criterion,
                        const DeterministicPolicy* policy, std::string_view reward);

}  // namespace bellmanite::detail::structured
