#pragma once

#include "api/factorer.hpp"

namespace sluice {

/// Throws `Failure::bad_input` unless the matrix is real symmetric or Hermitian.
template <class T>
void require_inertia(StoredMatrix<T>& matrix, const Options& options) {
  matrix.require(Symmetry::hermitian, "an inertia", options.index_base);
}

/// The inertia of a matrix of an order above 0. Throws `Failure::bad_input` unless it is real symmetric or Hermitian.
/// `present` has factors of its present values, or is null.
template <class T>
Inertia find_inertia(Devices<T>& devices, distributed::Team* team, const Options& options, StoredMatrix<T>& matrix,
                     Factorer<T>* present);

}  // namespace sluice
