#include <algorithm>

#include "base/refuse.hpp"
#include "bellmanite/options.hpp"
#include "kernels/kernels.hpp"

namespace bellmanite {
namespace {

std::vector<const kernels::Kernels*> runnable_kernels() {
  std::vector<const kernels::Kernels*> found;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
    found.push_back(&kernels::kAvx512);
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    found.push_back(&kernels::kAvx2);
  }
#endif
  found.push_back(&kernels::kPortable);
  return found;
}

}  // namespace

std::vector<InstructionSet> available_instruction_sets() {
  std::vector<InstructionSet> sets;
  for (const kernels::Kernels* found : runnable_kernels()) sets.push_back(found->instruction_set);
  return sets;
}

const kernels::Kernels& kernels::kernels_for(InstructionSet instruction_set) {
  static const std::vector<const Kernels*> runnable = runnable_kernels();
  for (const Kernels* found : runnable) {
    if (instruction_set == InstructionSet::kAuto || instruction_set == found->instruction_set) {
      return *found;
    }
  }
  detail::refuse("the instruction set {} is not available on this machine",
                 name_of(instruction_set));
}

}  // namespace bellmanite
