// A linear system: the original matrix, which judges a solution, and the factors, which propose one.
#pragma once

#include "factor/devices.hpp"
#include "factor/factorization.hpp"
#include "solve/stored_matrix.hpp"

namespace sluice {

/// M x = b, where M is the factored matrix or its transpose.
template <class T>
struct System {
  Devices<T>& devices;
  StoredMatrix<T>& matrix;  ///< M itself.
  Factorization<T>& factors;
  bool transposed;
  int gpu;  ///< Where refinement keeps its vectors.

  runtime::Runtime& runtime() const { return devices.runtime(); }
  Index order() const { return matrix.order(); }

  /// x = inverse(M) b, as the factors have it; with `flipped`, the same for the transpose of M. The vectors are in host
  /// memory, and x is ready when it returns.
  void apply_inverse(std::span<const T> b, std::span<T> x, bool flipped = false) const {
    if (factors.solves_at_once()) return factors.solve_at_once(b.data(), x.data(), transposed != flipped);
    TaskGroup group(runtime());
    factors.solve(group, Data<T>(runtime().borrow(b)), runtime().borrow(x), 1, transposed != flipped);
    group.wait();
  }
};

}  // namespace sluice
