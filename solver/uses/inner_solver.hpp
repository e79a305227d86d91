#pragma once

#include "api/checked_solve.hpp"

namespace sluice {

/// A matrix that the library has derived from the caller's, with its factors and its checked solves. All its arrays lie
/// on the host.
template <class T>
struct InnerSolver {
  InnerSolver(Devices<T>& devices, distributed::Team* team, Options given, SparseView<T> view)
      : options(on_host(std::move(given))),
        arrays(devices, options),
        matrix(devices, team, options, Pattern::csr(view.pattern.order(), view.pattern.starts, view.pattern.cols),
               view.values),
        checked(matrix, arrays, options) {}

  static Options on_host(Options options) {
    options.arrays_on_gpu = false;
    return options;
  }

  const Options options;
  const CallerArrays<T> arrays;
  FactoredMatrix<T> matrix;
  CheckedSolve<T> checked;
};

}  // namespace sluice
