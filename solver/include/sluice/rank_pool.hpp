// Several ranks for a program that is written for one: rank 0 runs as it would alone, and the others serve its solvers.
// A program whose ranks each hold some rows uses `MpiSolver` instead, in <sluice/mpi.hpp>.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "sluice/runtime/binding.hpp"

namespace sluice {

namespace distributed {
class Team;
}

struct RankPoolOptions {
  int grid_rows = 0;  ///< Of the process grid on which large fronts are shared; 0 leaves it to the solver.
  /// Measures the rank's peak of host memory, for `RankFigures`. Left out: the peak that its runtime has counted.
  std::function<std::int64_t()> peak_host_bytes{};
};

/// What a rank has done and used.
struct RankFigures {
  double factor_flops = 0;             ///< In the last factorization; 0 if rank 0 kept the matrix to itself.
  std::int64_t factor_bytes_sent = 0;  ///< To other ranks, in the last factorization.
  std::int64_t solve_bytes_sent = 0;   ///< In the last solve.
  std::int64_t peak_host_bytes = 0;
  std::int64_t peak_device_bytes = 0;
};

/// All ranks make it. Rank 0 then makes solvers with `Solver(pool, options)`, and the others call `serve`.
/// Every failure is an `Error`; after `Failure::device` from `serve`, MPI has failed and the job has to end.
class RankPool {
 public:
  /// Keeps a reference to `transport`. Each rank starts a runtime on its share of its host, within `config`. If one
  /// rank's configuration is malformed, all throw `Failure::bad_input`.
  RankPool(runtime::Transport& transport, const runtime::Config& config, RankPoolOptions options = {});
  RankPool(const RankPool&) = delete;
  RankPool& operator=(const RankPool&) = delete;
  /// On rank 0, lets the others return from `serve`.
  ~RankPool();

  /// For the ranks other than 0: does their part of rank 0's factorizations and solves, until its pool is destroyed.
  void serve();

  /// For rank 0: the figures of all ranks, in their order.
  std::vector<RankFigures> figures();

  const std::shared_ptr<runtime::Runtime>& runtime() const;
  /// The cores and the GPU that each rank has taken.
  const runtime::Bindings& bindings() const;

 private:
  template <class T>
  friend class Solver;
  template <class T>
  friend class Schur;

  std::unique_ptr<distributed::Team> team_;
};

}  // namespace sluice
