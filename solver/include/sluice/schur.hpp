#pragma once

#include "sluice/sluice.hpp"

namespace sluice {

/// The Schur complement S = A_KK - A_KI inverse(A_II) A_IK of a sparse matrix on the *kept* unknowns K. The others, I,
/// are the *interior*. Only A_II must be regular. The rules for errors, arrays and threads are those of `Solver`, but
/// all arrays lie on the host.
///
/// A x = b is solved in three steps: `condense` b, solve with `matrix()`, and `expand` that solution.
template <class T>
class Schur {
 public:
  /// Starts a runtime of its own.
  explicit Schur(Options options = {});
  /// Runs on `runtime`, as a `Solver` does.
  Schur(std::shared_ptr<runtime::Runtime> runtime, Options options);
  /// On rank 0 of `pool`, which must outlive it: spreads the factors over the ranks.
  Schur(RankPool& pool, Options options);
  Schur(Schur&&) noexcept;
  Schur& operator=(Schur&&) noexcept;
  ~Schur();

  /// Plans the elimination of the interior. `keep` names each kept unknown once, and gives the order of S's rows.
  void analyze(const Pattern& pattern, std::span<const T> values, Indices keep);

  /// Eliminates the interior for these values, and checks S. A later call starts from the last pivots.
  /// An interior that is singular to working precision is a `Failure::singular` that names a column.
  void factor(std::span<const T> values);

  /// S, dense and column after column. It lasts until the next `analyze` or `factor`.
  std::span<const T> matrix() const;

  /// g = b_K - A_KI inverse(A_II) b_I, by a checked solve. The columns of b have all rows, and those of g the kept.
  Accuracy condense(std::span<const T> b, std::span<T> g);

  /// The whole x from its kept rows, by a checked solve of A_II x_I = b_I - A_IK x_K. `x` may be `b`.
  Accuracy expand(std::span<const T> b, std::span<const T> kept_x, std::span<T> x);

  /// Of the last solve, or after `factor` the backward error that the check of S found.
  const Accuracy& accuracy() const;
  /// Of the last analysis and factorization.
  const Statistics& statistics() const;

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace sluice
