// Triangular solves with a run of fronts that share their work vectors.
#pragma once

#include <span>

#include "sluice/kernels/cpu.hpp"

namespace sluice::kernels::cpu {

/// The factors of a front: its panel, followed in LU by its upper block.
template <class T>
struct SweptFront {
  const T* panel;
  Index pivots;
  Index border;
};

/// Does `solve_front` for each of the fronts: from the first on in a forward solve, and from the last in a backward
/// one.
///
/// Their pivots are the first rows of `w`, front after front. `borders` names the rows of `w` that make up their
/// borders, also front after front. `scratch` has room for the largest front's rows in each column of `w`.
/// With symmetric factors, a forward solve also divides by D, as `BlockDiagonal::divide` does.
template <class T>
void sweep_fronts(Triangle triangle, Symmetry symmetry, std::span<const SweptFront<T>> fronts, Index pivots,
                  std::span<const Index> borders, View<T> w, T* scratch);

}  // namespace sluice::kernels::cpu
