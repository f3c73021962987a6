#pragma once

#include "bellmanite/options.hpp"
#include "kernels/expectation.hpp"
#include "kernels/inspection.hpp"
#include "kernels/maximum.hpp"
#include "kernels/mixture.hpp"
#include "kernels/single.hpp"

namespace bellmanite::kernels {

template <typename Lanes>
consteval Kernels make_kernels(InstructionSet instruction_set) {
  return {.instruction_set = instruction_set,
          .expect_range = expect_range<Lanes>,
          .expect_list = expect_list<Lanes>,
          .expect_shifts = expect_shifts<Lanes>,
          .relax = relax<Lanes>,
          .sweep_single = sweep_single<Lanes>,
          .best_of_list = best_of_list<Lanes>,
          .best_of_table = best_of_table<Lanes>,
          .best_of_constant = best_of_constant<Lanes>,
          .extremes = extremes<Lanes>,
          .mix = mix<Lanes>,
          .first_largest = first_largest<Lanes>,
          .improve = improve<Lanes>,
          .scan_rows = scan_rows<Lanes>,
          .match_shape = match_shape<Lanes>,
          .fingerprint = fingerprint<Lanes>};
}

}  // namespace bellmanite::kernels
