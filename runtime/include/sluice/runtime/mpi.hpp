// The transport over MPI. It is in the library sluice::mpi.
#pragma once

#include <mpi.h>

#include <sluice/runtime/transport.hpp>

namespace sluice::runtime {

/// Works on a duplicate of `communicator`; all its ranks make and destroy their transports together. If MPI has not
/// been initialized, it is now, and is finalized when the last transport goes.
std::unique_ptr<Transport> make_mpi_transport(MPI_Comm communicator);

}  // namespace sluice::runtime
