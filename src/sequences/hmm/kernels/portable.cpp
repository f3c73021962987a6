#include "sequences/hmm/kernels/table.hpp"

namespace bellmanite::sequences::hmm {

constinit const Kernels Kernels::kPortable = make_kernels<2>();

}  // namespace bellmanite::sequences::hmm
