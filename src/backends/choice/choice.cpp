// The one place that knows every back end.

#include "backends/cpu/cpu_operator.hpp"
#include "backends/cuda/device_operator.hpp"
#include "backends/distributed/distributed_operator.hpp"
#include "backends/operator.hpp"

namespace bellmanite::detail {

Context::Context(const SolveOptions& options, Ranks* ranks)
    : monitor(options, ranks),
      team(options.threads, &monitor, ranks),
      kernels(kernels::kernels_for(options.instruction_set)),
      device(cuda::open_device(options.device)) {}

std::unique_ptr<Operator> make_operator(const Equation& equation, Context& context) {
  if (context.halo != nullptr) return make_distributed_operator(equation, context);
  if (!context.device) return make_cpu_operator(equation, context);
  return cuda::make_device_operator(make_cpu_operator(equation, context),
                                    cuda::upload_flat_model(equation, context), context);
}

}  // namespace bellmanite::detail
