// One solver, whether the matrix lies on one rank or on several.
#pragma once

#include <optional>
#include <variant>

#include "rows.hpp"
#include "settings.hpp"
#include "sluice/distributed.hpp"

namespace sluice::petsc {

/// All ranks of the communicator call each member together, except `statistics` and `form`. Failures are thrown as
/// `sluice::Error`, on all ranks.
class Engine {
 public:
  Engine(MPI_Comm communicator, const Settings& settings);

  bool has_analyzed(const RowPattern& pattern) const { return analyzed_ == pattern; }
  void analyze(RowPattern pattern, std::span<const PetscScalar> values);
  void factor(std::span<const PetscScalar> values);
  /// Overwrites this rank's rows of the right-hand sides, stored column after column, with those of the solutions.
  void solve(std::span<PetscScalar> x, Operation operation);
  Inertia inertia();

  const Statistics& statistics() const;
  /// As of the last factorization. Nothing if that failed.
  std::optional<Form> form() const { return form_; }
  bool checks() const { return checks_; }

 private:
  using Serial = Solver<PetscScalar>;
  using Parallel = DistributedSolver<PetscScalar>;
  static std::variant<Serial, Parallel> make_solver(MPI_Comm communicator, const Options& options);

  std::variant<Serial, Parallel> solver_;
  bool checks_;
  std::optional<RowPattern> analyzed_;
  std::optional<Form> form_;
};

}  // namespace sluice::petsc
