#pragma once

#include <memory>

#include "core/scaling.hpp"
#include "factor/factor_run.hpp"

namespace sluice {

template <class T>
class TriangularSolver;

/// What a rank needs of its subtrees' last factors, to go on above their roots. See `Target::open_roots`.
template <class T>
class FrontalFactorization : public Factorization<T> {
 public:
  virtual const AssemblyTree& settled_tree() const = 0;
  /// The Schur complement of a root with a border.
  virtual Contribution<T> take_contribution(Index root) = 0;
  virtual TriangularSolver<T>& solver() = 0;
};

/// Multifrontal LU on the CPU or on GPUs, as `target` says. `scaling` is the one that the tree's entries carry.
template <class T>
std::unique_ptr<FrontalFactorization<T>> make_multifrontal(Devices<T>& devices, AssemblyTree tree, Scaling scaling,
                                                           const Target& target);

}  // namespace sluice
