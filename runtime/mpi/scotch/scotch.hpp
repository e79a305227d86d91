// The separators of a distributed graph, by PT-Scotch. A build without it has no_scotch.cpp.
#pragma once

#include <mpi.h>

#include <sluice/runtime/separators.hpp>
#include <vector>

namespace sluice::runtime::detail {

bool has_scotch();

/// See `Transport::separate`.
std::vector<RankGroup> separate_by_scotch(MPI_Comm comm, const GraphBlock& own);

}  // namespace sluice::runtime::detail
