#pragma once

#include "core/scaling.hpp"
#include "core/sparse.hpp"
#include "factor/factorization.hpp"
#include "factor/partition.hpp"

namespace sluice::distributed {

class Team;

/// The multifrontal method across as many of the team's ranks as have enough to do. It is made and used by the leader,
/// while the others follow. `target` is that of one rank. Without a team, that rank does it all.
template <class T>
std::unique_ptr<Factorization<T>> distribute(Team* team, Devices<T>& devices, const SparseRows& pattern,
                                             AssemblyTree tree, Scaling scaling, const Target& target);

/// `Devices::start_gpus`, on the team's other ranks too if there is one.
template <class T>
void start_gpus(Team* team, Devices<T>& devices, Offset entries);

}  // namespace sluice::distributed
