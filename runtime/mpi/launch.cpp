#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdlib>
#include <sluice/runtime/transport.hpp>
#include <utility>

namespace sluice::runtime {

Launch launch() {
  // A Slurm job's own shell has SLURM_PROCID too, but only the tasks of srun have a step.
  for (const auto& [rank_name, ranks_name] :
       {std::pair("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"), std::pair("PMI_RANK", "PMI_SIZE"),
        std::pair("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")}) {
    const char* rank = std::getenv(rank_name);
    const char* ranks = std::getenv(ranks_name);
    if (rank != nullptr && ranks != nullptr) return {std::atoi(rank), std::atoi(ranks)};
  }
  return {};
}

std::unique_ptr<Transport> connect_launched_ranks() {
  // Global, because the components of Open MPI look for its symbols. It is never closed: MPI cannot be unloaded.
  void* library = dlopen("libsluice_mpi.so", RTLD_NOW | RTLD_GLOBAL);
  void* connect = library != nullptr ? dlsym(library, "sluice_connect_world") : nullptr;
  if (connect == nullptr) {
    throw TransportError(std::string("several ranks were started, but the MPI back end cannot be loaded: ") +
                         dlerror());
  }
  std::unique_ptr<Transport> transport(reinterpret_cast<Transport* (*)()>(connect)());
  if (transport->size() == launch().ranks) return transport;
  throw TransportError(
      fmt::format("{} ranks were started, but MPI finds {}: start them with the mpirun of the MPI that "
                  "sluice was built with, or with 'srun --mpi=pmix'",
                  launch().ranks, transport->size()));
}

}  // namespace sluice::runtime
