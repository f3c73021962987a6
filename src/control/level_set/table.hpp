#pragma once

// The Hamiltonian and the Runge-Kutta update of a tile, over the Lanes of derivatives.hpp.

#include "control/level_set/derivatives.hpp"
#include "control/level_set/kernels.hpp"

namespace bellmanite::level_set {

template <class Lanes>
class Tile {
  using Real = typename Lanes::Real;
  using Vector = typename Lanes::Vector;
  using Base = Derivatives<Lanes>;
  static constexpr int kLanes = Base::kLanes;
  static constexpr int kVectors = kTile / kLanes;

 public:
  static void advance(const Stencils<Real>& stencils, const Hamiltonian<Real>& hamiltonian,
                      const Stage<Real>& stage, std::int64_t begin, std::int64_t end) {
    Tile tile;
    for (tile.begin_ = begin; tile.begin_ < end; tile.begin_ += kTile) {
      for (Vector& rate : tile.rates_) rate = Vector{};
      for (int axis = 0; axis < stencils.dimensions; ++axis) {
        Base::along(stencils, axis, stage.from, tile.begin_, tile.part_of(hamiltonian.speeds[axis]),
                    reinterpret_cast<Real*>(tile.slopes_[axis]),
                    reinterpret_cast<Real*>(tile.rates_));
      }
      tile.add(hamiltonian);
      tile.update(stage);
    }
  }

  static void gradients(const Stencils<Real>& stencils, const Real* values, Real* out,
                        std::int64_t pitch, std::int64_t begin, std::int64_t end) {
    Real zeros[kTile] = {};
    for (; begin < end; begin += kTile) {
      for (int axis = 0; axis < stencils.dimensions; ++axis) {
        Base::along(stencils, axis, values, begin, zeros, out + axis * pitch + begin, zeros);
      }
    }
  }

 private:
  /// The vectors of a form that are added up in registers.
  static constexpr int kAbreast = 8;

  [[nodiscard]] const Real* part_of(const Cyclic<Real>& column) const {
    return column.data + (column.period == 1 ? 0 : begin_ % column.period);
  }

  /// Calls take(i, vector) for each vector of the next form.
  template <class Take>
  [[gnu::always_inline]] void next_form(const Take& take) {
    const int size = *form_sizes_++;
    for (int first = 0; first < kVectors; first += kAbreast) {
      Vector sums[kAbreast] = {};
      for (int t = 0; t < size; ++t) {
        const Term<Real>& term = terms_[t];
        const Real* const column = part_of(term.column) + first * kLanes;
        const Vector* const slopes = slopes_[term.axis] + first;
#pragma GCC unroll 8
        for (int i = 0; i < kAbreast; ++i) {
          sums[i] += term.factor * Base::load(column + i * kLanes) * slopes[i];
        }
      }
#pragma GCC unroll 8
      for (int i = 0; i < kAbreast; ++i) take(first + i, sums[i]);
    }
    terms_ += size;
  }

  void add_minimax(const Hamiltonian<Real>& hamiltonian) {
    const Real sign = hamiltonian.sign;
    if (hamiltonian.controls * hamiltonian.disturbances == 1) {
      return next_form([&](int i, Vector form) { rates_[i] += sign * form; });
    }
    const Vector infinity = Vector{} + static_cast<Real>(__builtin_inf());
    Vector least[kVectors];
    Vector most[kVectors];
    for (int i = 0; i < kVectors; ++i) least[i] = infinity, most[i] = -infinity;
    for (int control = 0; control < hamiltonian.controls; ++control) {
      for (int disturbance = 0; disturbance < hamiltonian.disturbances; ++disturbance) {
        next_form([&](int i, Vector form) { most[i] = most[i] > form ? most[i] : form; });
      }
      for (int i = 0; i < kVectors; ++i) {
        least[i] = least[i] < most[i] ? least[i] : most[i];
        most[i] = -infinity;
      }
    }
    for (int i = 0; i < kVectors; ++i) rates_[i] += sign * least[i];
  }

  void add(const Hamiltonian<Real>& hamiltonian) {
    terms_ = hamiltonian.terms;
    form_sizes_ = hamiltonian.form_sizes;
    add_minimax(hamiltonian);
    for (int index = 0; index < hamiltonian.norm_count; ++index) {
      const Norm norm = hamiltonian.norms[index];
      const auto sign = static_cast<Real>(norm.sign);
      if (norm.forms == 1) {
        next_form([&](int i, Vector form) { rates_[i] += sign * Base::magnitude(form); });
        continue;
      }
      Vector squares[kVectors] = {};
      for (int count = 0; count < norm.forms; ++count) {
        next_form([&](int i, Vector form) { squares[i] += form * form; });
      }
      for (int i = 0; i < kVectors; ++i) rates_[i] += sign * Lanes::root(squares[i]);
    }
  }

  void update(const Stage<Real>& given) const {
    const Stage<Real> stage = given;
    const Real* const ceiling = stage.ceiling.data == nullptr ? nullptr : part_of(stage.ceiling);
    const Real* const floor = stage.floor.data == nullptr ? nullptr : part_of(stage.floor);
    const Vector fastest = Vector{} + stage.fastest_rise;
    // Each comparison is so turned that a NaN survives it, and is found later.
    for (int i = 0; i < kTile; i += kLanes) {
      const std::int64_t point = begin_ + i;
      const Vector rate = fastest < rates_[i / kLanes] ? fastest : rates_[i / kLanes];
      const Vector base = Base::load(stage.base + point);
      Vector next =
          base + stage.share * (Base::load(stage.from + point) - base + stage.step * rate);
      if (ceiling != nullptr) {
        const Vector limit = Base::load(ceiling + i);
        next = limit < next ? limit : next;
      }
      if (floor != nullptr) {
        const Vector limit = Base::load(floor + i);
        next = limit > next ? limit : next;
      }
      Base::store(stage.to + point, next);
      if (stage.arrivals != nullptr) {
        const Vector known = Base::load(stage.arrivals + point);
        const Vector crossing = stage.elapsed + stage.step * base / (base - next);
        Base::store(stage.arrivals + point,
                    (next <= 0) & (known > stage.elapsed + stage.step) ? crossing : known);
      }
    }
  }

  Vector slopes_[kMostAxes][kVectors];
  Vector rates_[kVectors];
  std::int64_t begin_;
  const Term<Real>* terms_;
  const int* form_sizes_;
};

template <class Floats, class Doubles>
consteval Kernels make_kernels() {
  return {{&Tile<Floats>::advance, &Tile<Floats>::gradients},
          {&Tile<Doubles>::advance, &Tile<Doubles>::gradients}};
}

}  // namespace bellmanite::level_set
