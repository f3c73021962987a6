#include "sequences/hmm/kernels/table.hpp"

namespace bellmanite::sequences::hmm {

constinit const Kernels Kernels::kAvx2 = make_kernels<4>();

}  // namespace bellmanite::sequences::hmm
