// A linear system: the original matrix, which judges a solution, and the factors, which propose one.
#pragma once

#include "factor/devices.hpp"
#include "factor/factorization.hpp"
#include "solve/stored_matrix.hpp"

namespace sluice {

/// M x = b, where M is the factored matrix or its transpose.
template <class T>
struct System final : HostSystem<T> {
  Devices<T>& devices;
  StoredMatrix<T>& matrix;  ///< M itself.
  Factorization<T>& factors;
  bool transposed;
  int gpu;  ///< Where refinement keeps its vectors.

  System(Devices<T>& kernels, StoredMatrix<T>& m, Factorization<T>& of_m, bool is_transposed, int device)
      : devices(kernels), matrix(m), factors(of_m), transposed(is_transposed), gpu(device) {}

  runtime::Runtime& runtime() const override { return devices.runtime(); }
  HostMatrix<T>& host_matrix() const override { return matrix; }
  Index order() const { return matrix.order(); }

  void apply_inverse(std::span<const T> b, std::span<T> x, bool flipped = false) const override {
    if (factors.solves_at_once()) return factors.solve_at_once(b.data(), x.data(), transposed != flipped);
    TaskGroup group(runtime());
    factors.solve(group, Data<T>(runtime().borrow(b)), runtime().borrow(x), 1, transposed != flipped);
    group.wait();
  }
};

}  // namespace sluice
