// Brings the factors of all ranks to the leader, as supernodes.
#pragma once

#include "factor/view.hpp"
#include "sluice/runtime/communicator.hpp"
#include "supernodes/supernodes.hpp"

namespace sluice::distributed {

/// What a rank's fronts, rows and columns are in the whole matrix.
struct Whereabouts {
  std::span<const Offset> keys;  ///< See `Assignment::keys`.
  std::span<const Index> rows;
  std::span<const Index> cols;
};

/// Sends the leader this rank's settled tree, and the blocks that it holds of the wanted fronts.
template <class T>
void send_factors(runtime::Communicator& comm, const FactorView<T>& view, const Whereabouts& own, Wanted wanted);

/// For the leader, once it has sent its own.
template <class T>
SharedSupernodes<T> receive_factors(runtime::Communicator& comm, Symmetry symmetry, const Scaling& scaling,
                                    Wanted wanted);

}  // namespace sluice::distributed
