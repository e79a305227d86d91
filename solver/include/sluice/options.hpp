#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace sluice {

/// How the unknowns are ordered to keep the factors sparse.
enum class Ordering {
  automatic,   ///< The one with the least predicted total time.
  dissection,  ///< Sluice's own parallel nested dissection.
  metis,
  amd,
  natural,
  given,  ///< `Options::permutation`.
  /// Only for a solver on row blocks: PT-Scotch cuts the graph where it lies, and no rank gathers the matrix.
  /// `automatic` takes it if rank 0 has too little memory for that.
  ptscotch,
};

/// Where the fronts are factored.
enum class Placement {
  automatic,  ///< Where that is predicted to be quicker.
  cpu,
  gpu,  ///< On the GPU, however small they are.
};

/// In which precision the factors are computed and stored.
enum class Precision {
  full,   ///< That of the matrix.
  mixed,  ///< Single, with solutions refined to the same tolerance. Full takes over by itself where that fails.
};

/// Which factors are computed. The last two keep one triangle, which halves the time and the memory.
enum class Form {
  automatic,  ///< The one that suits the values. It changes by itself when they do.
  lu,
  cholesky,  ///< For a real symmetric or Hermitian matrix that is positive or negative definite.
  ldl,       ///< L D L' with pivots of order 1 and 2, for a real or complex symmetric matrix or a Hermitian one.
};

/// What becomes of a singular matrix.
enum class Singular {
  error,  ///< It is refused if a pivot is lost, and otherwise solved in the backward sense.
  solve,  ///< Its rank and null space are found, and a consistent system gets its solution of least norm.
};

/// How far a factorization has come.
struct Progress {
  double flops_done = 0;
  double flops_total = 0;  ///< As forecast: delayed pivots add to it.
};

struct Options {
  std::optional<int> threads{};  ///< Left out: every core that the process may use.
  std::optional<int> gpus{};     ///< Left out: one, if there is one and the problem gains from it.
  Placement placement = Placement::automatic;

  Ordering ordering = Ordering::automatic;
  std::vector<std::int64_t> permutation{};  ///< For `Ordering::given`: the columns in order of elimination, from 0.
  int expected_factorizations = 1;          ///< More of them pay for a better ordering.

  Precision precision = Precision::full;
  /// A pivot's magnitude is at least this share of the largest in its column. A GPU takes the default as 0.001.
  double pivot_threshold = 0.01;
  /// The largest componentwise backward error that counts as solved. Left out: 1e-12, or 5e-4 in single precision.
  std::optional<double> tolerance{};
  /// Has no effect: the same input, options and machine always give the same bits.
  bool deterministic = false;
  /// The width of the tiles of large fronts. Left out: chosen for the device.
  std::optional<int> block_size{};

  std::optional<std::int64_t> memory_limit{};      ///< In bytes. Left out: what the host has.
  std::optional<std::int64_t> gpu_memory_limit{};  ///< In bytes, for each GPU. Left out: what it has free.

  /// The values, b and x of every call lie in the memory of the first GPU in use, and the work that made them has
  /// finished. The pattern is always on the host.
  bool arrays_on_gpu = false;
  /// The number that error messages give to the first row and column. Arrays always count from 0.
  int index_base = 0;
  /// Called now and then during a factorization, on the caller's thread. Return false to cancel it.
  std::function<bool(const Progress&)> progress{};
  /// Asked about every 50 ms during any call, on the caller's thread. Return true to cancel the call.
  std::function<bool()> interrupted{};

  Form form = Form::automatic;
  /// `Singular::solve` always factors in full precision.
  Singular singular = Singular::error;
  /// The one GPU to use, in CUDA's numbering. Left out: the runtime's choice.
  std::optional<int> gpu_id{};
};

}  // namespace sluice
