// The solver on an MPI communicator. Link sluice::mpi and MPI beside sluice::sluice.
#pragma once

#include "sluice/distributed.hpp"
#include "sluice/runtime/mpi.hpp"

namespace sluice {

/// All ranks of the communicator make it, use it and destroy it together. It works on a duplicate of the communicator.
///
/// MPI must have granted MPI_THREAD_FUNNELED or more, unless `options` asks for one thread and no GPU. If MPI has not
/// been initialized, the solver does that, and finalizes it when the last solver goes.
template <class T>
class MpiSolver : public DistributedSolver<T> {
 public:
  explicit MpiSolver(MPI_Comm communicator, Options options = {})
      : DistributedSolver<T>([communicator] { return runtime::make_mpi_transport(communicator); }, std::move(options)) {
  }
};

}  // namespace sluice
