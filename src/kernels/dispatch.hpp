#pragma once

// Picks among the copies of a table of kernels. A layer's KERNELS folder compiles one for each
// instruction set: portable.cpp, avx2.cpp and avx512.cpp define the table's static members.

#include "bellmanite/options.hpp"
#include "kernels/kernels.hpp"

namespace bellmanite::kernels {

/// Refuses an instruction set that cannot run here. The default is the fastest that can.
template <class Table>
const Table& table_for(InstructionSet instruction_set = InstructionSet::kAuto) {
  switch (kernels_for(instruction_set).instruction_set) {
#ifdef __x86_64__
    case InstructionSet::kAvx512:
      return Table::kAvx512;
    case InstructionSet::kAvx2:
      return Table::kAvx2;
#endif
    default:
      return Table::kPortable;
  }
}

}  // namespace bellmanite::kernels
