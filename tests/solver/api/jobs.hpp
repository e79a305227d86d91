// Small versions of whole jobs, each judged by an answer that is known another way. They run for any scalar type, on
// whatever solver they are given.
#pragma once

#include "any_solver.hpp"

namespace sluice::trial {

struct Jobs {
  Scalar scalar;
  std::function<std::unique_ptr<AnySolver>(Options)> make;

  std::unique_ptr<AnySolver> factored(const Matrix& a, Options options = {}) const;

  /// Time steps of the heat equation from a point source, whose tail underflows.
  void diffusion() const;
  /// Enclosed Stokes flow, which is singular and consistent: the velocity is unique.
  void cavity(int side) const;
  /// Solves at a shift beside a double eigenvalue must all apply one linear operator.
  void modes() const;
  /// Wilkinson's matrix, whose entries double at each step of elimination in the natural order.
  void growth(int order) const;
  /// The stationary probabilities of a queue, which fall geometrically.
  void queue(Ordering ordering) const;
  /// A block that needs care, beside a huge unknown that has nothing to do with it.
  void beside_a_huge_unknown() const;
  /// A Neumann problem with a constraint on the mean, of small weight.
  void bordered(int order) const;
  /// A Neumann problem whose sources do not add up to zero.
  void without_a_solution() const;
};

/// 1 on the diagonal and in the last column, and -1 below the diagonal. Its condition number is its order.
Matrix wilkinson(int order, double diagonal = 1);

}  // namespace sluice::trial
