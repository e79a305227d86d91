#pragma once

#include "sluice/sluice.hpp"

namespace sluice {

namespace runtime {
class Transport;
}

/// A `Solver` whose factors are spread over several ranks. `MpiSolver`, in <sluice/mpi.hpp>, makes one.
///
/// Each rank has a block of consecutive rows of the matrix and of the vectors, in the order of the ranks. A block may
/// have any size, so one rank may have all rows and the others none. All ranks make the same calls, with the same
/// options, and get the same results; a failure on one rank is an `Error` on all. Only `arrays_on_gpu` and the choice
/// of the GPU may differ between ranks.
template <class T>
class DistributedSolver {
 public:
  /// Each rank takes one GPU and its share of its host's cores, within `options`.
  DistributedSolver(const std::function<std::unique_ptr<runtime::Transport>()>& connect, Options options);
  DistributedSolver(DistributedSolver&&) noexcept;
  DistributedSolver& operator=(DistributedSolver&&) noexcept;
  ~DistributedSolver();

  /// Takes the rank's rows in CSR: `starts` counts from 0 on each rank, and may be empty where there is no row.
  /// `order` and `cols` are those of the whole matrix. With a `symmetry`, all ranks give their rows of one triangle.
  void analyze(std::int64_t order, Indices starts, Indices cols, std::span<const T> values,
               Pattern::Symmetry symmetry = Pattern::Symmetry::general);

  /// The rest is as in `Solver`, with the rank's own values and its own rows of each vector.
  void factor(std::span<const T> values);
  void refactor(std::span<const T> values);
  Accuracy solve(std::span<const T> b, std::span<T> x, Operation operation = Operation::plain);
  void apply(std::span<const T> b, std::span<T> x, Operation operation = Operation::plain);
  /// Rank 0 gathers the factors and writes the file, which a `Solver` loads. The path counts only there.
  void save(const std::string& path);
  /// The dense Schur complement on these unknowns, as `Schur::matrix` has it, on rank 0. The others get nothing, and
  /// `keep` counts only there. It is of the last values, also if `analyze` or `factor` has found them singular.
  std::vector<T> schur(Indices keep);
  double condition_estimate();
  Determinant<T> determinant();
  Form form();
  Inertia inertia();

  /// These two need no other rank. Only rank 0 has the steps of the analysis.
  const Accuracy& accuracy() const;
  const Statistics& statistics() const;

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace sluice
