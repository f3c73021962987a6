#include "sequences/hmm/kernels/table.hpp"

namespace bellmanite::sequences::hmm {

constinit const Kernels Kernels::kAvx512 = make_kernels<8>();

}  // namespace bellmanite::sequences::hmm
