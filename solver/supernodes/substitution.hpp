// Triangular solves with supernodes, on the calling thread.
#pragma once

#include "sluice/kernels/cpu.hpp"
#include "supernodes/supernodes.hpp"

namespace sluice {

/// Work vectors, and the steps that a supernode takes on them.
template <class T>
class Substituter {
 public:
  /// `w` has a row for each place, unless `rows` says in which of its rows each place lies.
  Substituter(const Supernodes<T>& factors, View<T> w, const Index* rows = nullptr)
      : factors_(factors), w_(w), rows_(rows) {}

  /// The rows of the node's pivots.
  View<T> own(const Supernode<T>& node) const { return w_.block(row_of(node.first), 0, node.pivots, w_.cols); }
  /// The node's part of a solve with this triangle. L has a unit diagonal, and D is left out.
  void step(const Supernode<T>& node, kernels::Triangle triangle);
  /// Its part of a solve with D. For a Hermitian matrix the result is conjugated, so that the plain transpose of L can
  /// follow.
  void divide(const Supernode<T>& node) const;

 private:
  Index row_of(Index place) const { return rows_ != nullptr ? rows_[place] : place; }
  void step_with_one_pivot(const Supernode<T>& node, kernels::Triangle triangle, std::span<const Index> border) const;

  const Supernodes<T>& factors_;
  View<T> w_;
  const Index* rows_;
  Array<T> border_values_;
};

/// x = inverse(A) b, or the same with the transpose. `x` may be `b`.
template <class T>
void solve_with(const Supernodes<T>& factors, kernels::ConstView<T> b, View<T> x, bool transposed);

/// For a positive D without pairs, so that A = F F', where F is Cholesky's factor with its rows in the order of A's:
/// x = inverse(F) b, or with `adjoint` x = inverse(F') b. `x` may be `b`.
template <class T>
void solve_half_with(const Supernodes<T>& factors, kernels::ConstView<T> b, View<T> x, bool adjoint);

}  // namespace sluice
