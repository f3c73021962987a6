#include "backends/cpu/linear/iterations.hpp"

#include <cmath>

#include "base/rounding.hpp"

namespace bellmanite::detail {

using Totals = VectorTotals;

std::optional<Scaling> scaled_residual(bool up_to_constant, std::span<const double> values,
                                       std::span<double> backed_up, Buffer<double>& correction,
                                       Context& context) {
  const std::int64_t size = std::ssize(values);
  Team& team = context.team;
  const Change change = team.sum(size, kLightGrain, [&](std::int64_t begin, std::int64_t end) {
    return Change{context.kernels.extremes(&values[begin], &backed_up[begin], end - begin), 0};
  });
  const std::optional<Scaling> scaling = Scaling::of(team.ranks().sum(change), up_to_constant);
  if (!scaling) return std::nullopt;
  const double centre = scaling->centre;
  correction.make_room(size);
  team.split(size, kLightGrain,
             [&, inverse = 1 / scaling->scale](std::int64_t begin, std::int64_t end) {
               for (std::int64_t i = begin; i < end; ++i) {
                 backed_up[i] = (backed_up[i] - values[i] - centre) * inverse;
                 correction[i] = 0;
               }
             });
  return scaling;
}

void apply_correction(double scale, std::span<double> correction, std::span<double> values,
                      Team& team) {
  team.split(std::ssize(values), kLightGrain, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) values[i] += scale * std::exchange(correction[i], 0);
  });
}

template <typename Task>
auto Iterations::expect(const LinearSystem& system, const double* in, double* out,
                        const Task& task) {
  const std::int64_t size = std::ssize(system.x);
  if (system.product) {
    system.product(in, out);
    return context_.team.ranks().sum(context_.team.sum(size, kLightGrain, task));
  }
  const Transitions& rows = system.rows();
  const std::int64_t grain = std::min(rows.grain(), kLightGrain);
  return context_.team.sum(size, grain, [&](std::int64_t begin, std::int64_t end) {
    context_.kernels.expect_range(rows.rows(), in, begin, end - begin, out + begin);
    return task(begin, end);
  });
}

void Iterations::sweep(LinearSystem& system, const Stop& stop) {
  const std::int64_t size = std::ssize(system.x);

  image_.make_room(size);
  double* from = system.residual.data();
  double* to = image_.data();
  double centre = 0;
  for (int products = 0; !stop(products); ++products) {
    const Totals totals = expect(system, from, to, [&](std::int64_t begin, std::int64_t end) {
      double* x = system.x.data();
      for (std::int64_t i = begin; i < end; ++i) {
        x[i] += from[i] - centre;
        to[i] = system.discount * (to[i] - centre);
      }
      const auto found = context_.kernels.extremes(to + begin, to + begin, end - begin);
      return Totals{.low = found.after_low, .high = found.after_high};
    });
    std::swap(from, to);
    system.set_size(totals.low, totals.high);
    if (system.up_to_constant) centre = totals.low / 2 + totals.high / 2;
  }
  if (from != system.residual.data()) std::copy_n(from, size, system.residual.data());
}

void Iterations::take_back(LinearSystem& system, double first_size) {
  expect(system, system.x.data(), image_.data(), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      system.residual[i] += system.x[i] - system.discount * image_[i];
    }
    return Totals{};
  });
  std::ranges::fill(system.x, 0);
  system.size = first_size;
}

void Iterations::bicgstab(LinearSystem& system, const Preconditioner& preconditioner,
                          const Stop& stop) {
  const std::int64_t size = std::ssize(system.x);
  context_.note("bicgstab");
  for (Buffer<double>* vector : {&direction_, &image_, &second_image_}) vector->make_room(size);
  if (preconditioner) preconditioned_.make_room(size);
  if (shadow_.empty()) {
    // Noise, since the usual first residual is soon orthogonal to the rest where value only drifts.
    shadow_ = Buffer<double>(std::min(size, 2 * kLightGrain));
    std::uint64_t state = 1;
    for (std::int64_t i = 0; i < shadow_.size(); ++i) {
      state = state * 6364136223846793005U + 1442695040888963407U;
      shadow_[i] = i < kLightGrain ? static_cast<double>(state >> 11) * 0x1p-52 - 1
                                   : shadow_[i - kLightGrain];
    }
  }
  double* x = system.x.data();
  double* r = system.residual.data();
  double* p = direction_.data();
  double* v = image_.data();
  double* t = second_image_.data();
  const auto pass = [&](const auto& task) {
    return context_.team.ranks().sum(context_.team.sum(size, kLightGrain, task));
  };
  const auto shadow_from = [&](std::int64_t begin) { return &shadow_[begin % kLightGrain]; };
  const auto preconditioned = [&](double* in) {
    if (!preconditioner) return in;
    preconditioner({in, system.x.size()}, {preconditioned_.data(), system.x.size()});
    return preconditioned_.data();
  };
  // out = A in, with its sum, its square and its product with `other`, or else with the shadow.
  const auto multiply = [&](const double* in, double* out, const double* other) {
    return expect(system, in, out, [&](std::int64_t begin, std::int64_t end) {
      const double* with = other != nullptr ? other + begin : shadow_from(begin);
      const double discount = system.discount;
      double sum = 0;
      double dot = 0;
      double square = 0;
#pragma omp simd reduction(+ : sum, dot, square)
      for (std::int64_t i = begin; i < end; ++i) {
        const double product = in[i] - discount * out[i];
        out[i] = product;
        sum += product;
        dot += product * with[i - begin];
        square += product * product;
      }
      return Totals{.sum = sum, .first_dot = dot, .second_dot = square};
    });
  };
  // x += step * along and r -= step * (image - mean), with r's product with the shadow.
  const auto advance = [&](double step, const double* along, const double* image, double mean) {
    const Totals totals = pass([&](std::int64_t begin, std::int64_t end) {
      const double* shadow = shadow_from(begin);
      double dot = 0;
#pragma omp simd reduction(+ : dot)
      for (std::int64_t i = begin; i < end; ++i) {
        x[i] += step * along[i];
        r[i] -= step * (image[i] - mean);
        dot += r[i] * shadow[i - begin];
      }
      const auto found = context_.kernels.extremes(r + begin, r + begin, end - begin);
      return Totals{.first_dot = dot, .low = found.after_low, .high = found.after_high};
    });
    system.set_size(totals.low, totals.high);
    return totals.first_dot;
  };

  const auto survey = [&](std::int64_t begin, std::int64_t end) {
    Totals totals;
    for (std::int64_t i = begin; i < end; ++i) {
      totals.sum += r[i];
      totals.first_dot += r[i] * shadow_[i - begin];
      totals.second_dot += shadow_[i - begin];
    }
    return totals;
  };
  const double* moved = nullptr;
  run_bicgstab(
      context_.team.ranks().sum(static_cast<double>(size)), system.size, system.up_to_constant,
      [&] { return pass(survey); },
      [&](double mean) {
        context_.team.split(size, kLightGrain, [&, mean](std::int64_t begin, std::int64_t end) {
          for (std::int64_t i = begin; i < end; ++i) p[i] = r[i] -= mean;
        });
      },
      [&](Along along) {
        moved = preconditioned(along == Along::kDirection ? p : r);
        return along == Along::kDirection ? multiply(moved, v, nullptr) : multiply(moved, t, r);
      },
      [&](Along along, double step, double mean) {
        return advance(step, moved, along == Along::kDirection ? v : t, mean);
      },
      [&](double beta, double omega, double mean) {
        context_.team.split(size, kLightGrain, [=](std::int64_t begin, std::int64_t end) {
          for (std::int64_t i = begin; i < end; ++i)
            p[i] = r[i] + beta * (p[i] - omega * (v[i] - mean));
        });
      },
      stop);
}

}  // namespace bellmanite::detail
