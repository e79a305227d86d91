#pragma once

#include "api/factorer.hpp"

namespace sluice {

/// The inertia of a matrix of an order above 0. Throws `Failure::bad_input` unless it is real symmetric or Hermitian.
/// `present` has factors of its present values, or is null.
template <class T>
Inertia find_inertia(Devices<T>& devices, distributed::Team* team, const Options& options, StoredMatrix<T>& matrix,
                     Factorer<T>* present);

}  // namespace sluice
