#include "engine.hpp"

#include <map>
#include <mutex>

#include "sluice/resources.hpp"
#include "sluice/runtime.hpp"
#include "sluice/runtime/mpi.hpp"

namespace sluice::petsc {
namespace {

/// A preconditioner may have thousands of blocks. Those that ask for the same threads and GPUs get the same ones.
std::shared_ptr<runtime::Runtime> shared_runtime(const Options& options) {
  static std::mutex mutex;
  static std::map<std::pair<std::optional<int>, std::optional<int>>, std::weak_ptr<runtime::Runtime>> runtimes;
  const runtime::Config config = runtime_config(options);
  const std::scoped_lock lock(mutex);
  std::weak_ptr<runtime::Runtime>& known = runtimes[{config.workers, config.gpus}];
  std::shared_ptr<runtime::Runtime> shared = known.lock();
  if (!shared) known = shared = std::make_shared<runtime::Runtime>(config);
  return shared;
}

}  // namespace

auto Engine::make_solver(MPI_Comm communicator, const Options& options) -> std::variant<Serial, Parallel> {
  int ranks = 0;
  MPI_Comm_size(communicator, &ranks);
  if (ranks == 1) return Serial(shared_runtime(options), options);
  return Parallel([=] { return runtime::make_mpi_transport(communicator); }, options);
}

Engine::Engine(MPI_Comm communicator, const Settings& settings)
    : solver_(make_solver(communicator, settings.options)), checks_(settings.check) {}

void Engine::analyze(RowPattern pattern, std::span<const PetscScalar> values) {
  analyzed_.reset();
  form_.reset();
  if (auto* serial = std::get_if<Serial>(&solver_)) {
    serial->analyze(Pattern::csr(pattern.order, pattern.starts, pattern.cols).triangle_of(pattern.symmetry), values);
  } else {
    std::get<Parallel>(solver_).analyze(pattern.order, pattern.starts, pattern.cols, values, pattern.symmetry);
  }
  analyzed_ = std::move(pattern);
}

void Engine::factor(std::span<const PetscScalar> values) {
  form_.reset();
  form_ = std::visit([&](auto& solver) { return solver.refactor(values), solver.form(); }, solver_);
}

void Engine::solve(std::span<PetscScalar> x, Operation operation) {
  if (checks_) {
    std::visit([&](auto& solver) { solver.solve(x, x, operation); }, solver_);
  } else {
    std::visit([&](auto& solver) { solver.apply(x, x, operation); }, solver_);
  }
}

Inertia Engine::inertia() {
  return std::visit([](auto& solver) { return solver.inertia(); }, solver_);
}

const Statistics& Engine::statistics() const {
  return std::visit([](const auto& solver) -> const Statistics& { return solver.statistics(); }, solver_);
}

}  // namespace sluice::petsc
