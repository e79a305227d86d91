// The solver behind `DistributedSolver`. Tests use it directly, to bring a team with a simulated GPU.
//
// The leader gathers the matrix to plan its factorization, if it has room for that. Afterwards, values, b and x go
// straight between the callers' blocks and the ranks that work on them. Only what the ranks cannot finish together is
// gathered again, for the leader's own solver.
#pragma once

#include "distributed/row_blocks.hpp"
#include "uses/extended_solver.hpp"

namespace sluice {

/// Its members are those of `DistributedSolver`. All ranks make each call.
template <class T>
class BlockSolver {
 public:
  /// Keeps a reference to `team`.
  BlockSolver(distributed::Team& team, const Options& options, KernelFactory<T> kernels);

  void analyze(std::int64_t order, Indices starts, Indices cols, std::span<const T> values, Pattern::Symmetry symmetry);
  void factor(std::span<const T> values, bool reuse_pivots);
  Accuracy solve(std::span<const T> b, std::span<T> x, Operation operation);
  void apply(std::span<const T> b, std::span<T> x, Operation operation);
  void save(const std::string& path);
  std::vector<T> schur(Indices keep);
  double condition_estimate();
  Determinant<T> determinant();
  Form form();
  Inertia inertia();

  const Accuracy& accuracy() const { return accuracy_; }
  const Statistics& statistics() const { return statistics_; }

 private:
  /// A caller's array in host memory: itself, or a copy.
  struct HostValues {
    Array<T> copy;
    std::span<const T> span;
  };

  const distributed::RowBlocks& blocks() const;
  HostValues on_host(std::span<const T> array) const;
  /// The values of the rank's rows, in the order of the imported matrix.
  HostValues imported(std::span<const T> values) const;

  /// Whether the ranks are to analyze the blocks where they lie.
  bool spreads_analysis() const;
  void analyze_on_leader(std::span<const T> own);
  void analyze_on_ranks(std::span<const T> own);

  /// Calls `work`, in which the leader gathers the matrix because of `need`. Says so if the memory runs out.
  template <class Work>
  void with_whole_matrix(const char* need, Work work);
  /// The leader does `work`, which returns something of a fixed size, and all get that and the statistics.
  template <class Work>
  auto lead(Work work);
  template <class Answer>
  void share(Answer& answer);
  /// Tries `on_ranks(columns)`. If that returns false, the leader does `in_place(vectors)` on whole vectors.
  template <class OnRanks, class InPlace>
  void with_vectors(std::span<const T> b, std::span<T> x, OnRanks on_ranks, InPlace in_place);

  distributed::Team& team_;
  runtime::Communicator& comm_;
  const Options options_;
  const CallerArrays<T> arrays_;
  std::unique_ptr<ExtendedSolver<T>> solver_;  ///< On the leader.
  std::optional<distributed::RowBlocks> blocks_;
  Statistics statistics_;
  Accuracy accuracy_;
};

}  // namespace sluice
