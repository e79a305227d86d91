// Whether a matrix is symmetric or Hermitian, up to the rounding errors of its assembly.
#pragma once

#include "core/sparse.hpp"
#include "sluice/kernels/symmetric.hpp"
#include "sluice/runtime/runtime.hpp"

namespace sluice {

using kernels::Symmetry;

/// Tests the matrices of one pattern, and keeps a reference to that. An entry and its mirror image agree if they differ
/// by at most 64 rounding errors of the largest entry in either of their rows. A missing entry is zero.
class SymmetryTest {
 public:
  SymmetryTest(runtime::Runtime& rt, const SparseRows& pattern) : rt_(rt), pattern_(pattern) {}

  /// An entry that does not agree with its mirror image, or `none`.
  template <class T>
  Offset find_misfit(std::span<const T> values, Symmetry symmetry);

 private:
  void find_mirrors();

  runtime::Runtime& rt_;
  const SparseRows& pattern_;
  /// For each entry, the place of its mirror image within that one's row, or `none`. It is made when a sample of the
  /// entries has passed, so most unsymmetric matrices never pay for it.
  Array<Index> mirrors_;
};

}  // namespace sluice
