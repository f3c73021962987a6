#include "bellmanite/options.hpp"
#include "kernels/kernels.hpp"
#include "network/kernels.hpp"

namespace bellmanite::network {

const Kernels& kernels_for(InstructionSet instruction_set) {
  switch (kernels::kernels_for(instruction_set).instruction_set) {
#ifdef __x86_64__
    case InstructionSet::kAvx512:
      return kAvx512;
    case InstructionSet::kAvx2:
      return kAvx2;
#endif
    default:
      return kPortable;
  }
}

}  // namespace bellmanite::network
