// Brings the factors of all ranks to the leader, as supernodes.
#pragma once

#include "distributed/equations.hpp"
#include "factor/view.hpp"
#include "sluice/runtime/communicator.hpp"
#include "supernodes/supernodes.hpp"

namespace sluice::distributed {

/// What the leader knows of the ranks' fronts.
struct Whereabouts {
  const std::vector<Portion>& portions;
  const std::vector<Array<Offset>>& keys;  ///< See `Assignment::keys`.
  Symmetry symmetry;
  const Scaling& scaling;
};

/// Sends the leader this rank's settled tree, and the blocks that it holds of the wanted fronts.
template <class T>
void send_factors(runtime::Communicator& comm, const FactorView<T>& view, Wanted wanted);

/// For the leader, once it has sent its own.
template <class T>
SharedSupernodes<T> receive_factors(runtime::Communicator& comm, const Whereabouts& ranks, Wanted wanted);

}  // namespace sluice::distributed
