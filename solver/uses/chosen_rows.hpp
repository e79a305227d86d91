// Sparse right-hand sides, of whose solutions some rows are wanted.
#pragma once

#include "api/factored_matrix.hpp"
#include "sluice/factors.hpp"
#include "supernodes/pruned.hpp"

namespace sluice {

/// Rows or columns of a matrix of this order. Throws `Failure::bad_input`, calling them `what`, for one that is not.
Array<Index> checked_numbers(Indices given, Index order, const char* what, int index_base);

enum class Pruning { done, unsuited, inaccurate };

template <class T>
class ChosenRows {
 public:
  /// Checks the caller's arrays, and copies b and the rows. With `conjugated`, all solves are for the conjugate of b,
  /// and x gets the conjugates of their solutions.
  ChosenRows(Index order, const SparseColumns<T>& b, Indices rows, std::span<T> x, bool conjugated, int index_base);

  bool empty() const { return x_.empty(); }

  /// Whether whole solves with these factors would take several times as long as to make them.
  bool outweighs(const Statistics& factors) const;

  /// Solves by pruning, if that saves work and the factors meet `tolerance` without refinement.
  Pruning solve_pruned(Factorer<T>& factorer, bool transposed, double tolerance, Accuracy& accuracy) const;

  /// Has `solve(columns, accuracy)` solve a block of dense columns at a time, in place. Goes on after a block that
  /// misses the tolerance, and then throws.
  void solve_whole(const std::function<void(std::span<T>, Accuracy&)>& solve, Accuracy& accuracy) const;

 private:
  Index order_;
  Sides<T> b_;
  Array<Index> rows_;
  View<T> x_;
  bool conjugated_;
  int index_base_;
};

}  // namespace sluice
