#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <sluice/runtime/transport.hpp>
#include <utility>

namespace sluice::runtime {
namespace {

/// MPI aborts or hangs if it runs out of address space as it starts, as under `ulimit -v`.
void require_room_for_mpi() {
  constexpr std::size_t bytes = 128 << 20;
  void* const room = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (room == MAP_FAILED) {
    throw OutOfMemory(
        fmt::format("rank {}: out of host memory: MPI needs {} MiB to start", launch().rank, bytes >> 20));
  }
  munmap(room, bytes);
}

/// A function of the MPI back end. `occasion` starts the message if there is none.
template <class... Arguments>
auto back_end(const char* name, const char* occasion) {
  // Global, because the components of Open MPI look for its symbols. It is never closed: MPI cannot be unloaded.
  void* library = dlopen("libsluice_mpi.so", RTLD_NOW | RTLD_GLOBAL);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr)
    throw TransportError(fmt::format("{}, but the MPI back end cannot be loaded: {}", occasion, dlerror()));
  return reinterpret_cast<Transport* (*)(Arguments...)>(function);
}

}  // namespace

Launch launch() {
  // A Slurm job's own shell has SLURM_PROCID too, but only the tasks of srun have a step.
  for (const auto& [rank_name, ranks_name] :
       {std::pair("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"), std::pair("PMI_RANK", "PMI_SIZE"),
        std::pair("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")}) {
    const char* rank = std::getenv(rank_name);
    const char* ranks = std::getenv(ranks_name);
    if (rank != nullptr && ranks != nullptr) return {std::atoi(rank), std::atoi(ranks)};
  }
  // prterun, and Hydra with -pmi-port. Open MPI 4 also sets the first in a process that it finds running alone.
  for (const char* name : {"PMIX_RANK", "PMI_ID"}) {
    const char* rank = std::getenv(name);
    if (rank == nullptr || std::getenv("OMPI_MCA_ess") != nullptr) continue;
    const char* on_host = std::getenv("MPI_LOCALNRANKS");  // Hydra's
    return {std::atoi(rank), std::max(std::atoi(rank) + 1, on_host != nullptr ? std::atoi(on_host) : 0), true};
  }
  return {};
}

std::unique_ptr<Transport> connect_launched_ranks() {
  require_room_for_mpi();
  const Launch started = launch();
  std::unique_ptr<Transport> transport(back_end<>("sluice_connect_world", "several ranks were started")());
  if (started.is_uncounted ? transport->size() >= started.ranks : transport->size() == started.ranks) return transport;
  throw TransportError(fmt::format("{}{} ranks were started, but MPI finds {}: the launcher belongs to another MPI; {}",
                                   started.is_uncounted ? "at least " : "", started.ranks, transport->size(),
                                   launcher_cure));
}

std::unique_ptr<Transport> connect_communicator(int fortran_handle) {
  return std::unique_ptr<Transport>(
      back_end<int>("sluice_connect_communicator", "a communicator was given")(fortran_handle));
}

}  // namespace sluice::runtime
