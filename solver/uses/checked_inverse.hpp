#pragma once

#include "sluice/factors.hpp"
#include "solve/stored_matrix.hpp"
#include "supernodes/supernodes.hpp"

namespace sluice {

template <class T>
struct CheckedInverse {
  CscMatrix<T> entries;
  /// With Z for the inverse: the largest |1 - A Z| / (1 + |A||Z|) on the diagonal, which needs only these entries.
  double error;
  Index worst_row;
};

/// See `Solver::selected_inverse`. Nothing if the supernodes are no tree.
template <class T>
std::optional<CheckedInverse<T>> checked_inverse(const StoredMatrix<T>& matrix, const Supernodes<T>& factors);

}  // namespace sluice
