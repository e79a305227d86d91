// A singular matrix, made regular by a pin for each dimension of its null space. For a consistent b, the solution with
// the pinned matrix is zero in the pins' columns, so it solves the singular system too.
#pragma once

#include "uses/inner_solver.hpp"
#include "uses/null_search.hpp"

namespace sluice {

template <class T>
class Deflation {
 public:
  /// Keeps references to all three. One of the next three functions must succeed before the others are used.
  Deflation(Devices<T>& devices, const Options& options, StoredMatrix<T>& matrix)
      : devices_(devices), options_(options), matrix_(matrix) {}

  /// Returns false if the matrix is regular. `factored` has its factors, which may be dropped, or is null if it has
  /// none.
  bool search(FactoredMatrix<T>* factored);
  /// For new values. Returns false if the last pins do not fit them.
  bool refactor();
  /// Takes loaded factors of the pinned matrix.
  void adopt(const stored::Factored<T>& loaded);

  FactoredMatrix<T>& pinned() { return pinned_->matrix; }
  const std::vector<Pin<T>>& pins() const { return pins_; }
  const Columns<T>& null_space(bool transposed) const { return bases_[transposed]; }

  /// The pseudo-inverse as the factors have it, in place and on the host.
  void apply(bool transposed, std::span<T> x);
  /// The checked solutions of least norm; see `solve_in_place`. An inconsistent system is a `Failure::singular`.
  void solve(const SolveOptions& settings, std::span<T> x, Accuracy& accuracy);

 private:
  /// Makes `pinned_` the matrix with the pins, and returns its values. With a `nudger` they are nudged.
  Array<T> assemble(const NullSearch<T>* nudger, int draw = 0);
  /// Returns false if the matrix with the pins has no factors.
  bool factor(const NullSearch<T>* nudger = nullptr, int draw = 0);

  Devices<T>& devices_;
  const Options& options_;
  StoredMatrix<T>& matrix_;
  std::vector<Pin<T>> pins_;
  std::unique_ptr<InnerSolver<T>> pinned_;
  NullSpaces<T> bases_;
};

/// Refines one solution of a singular system, without adding a part in the null space. Returns the steps that it took.
template <class T>
int refine_least_norm(const System<T>& pinned, const StoredMatrix<T>& matrix, const Columns<T>& null_space,
                      const Columns<T>& left_null_space, double target, int most_steps, BestSolution<T>& best);

}  // namespace sluice
