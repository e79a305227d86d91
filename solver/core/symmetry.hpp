// Whether a matrix is symmetric or Hermitian, up to the rounding errors of its assembly.
#pragma once

#include "core/scaling.hpp"
#include "core/sparse.hpp"
#include "sluice/kernels/symmetric.hpp"
#include "sluice/runtime/runtime.hpp"

namespace sluice {

using kernels::Symmetry;

/// Whether each entry has a mirror image, with the same label if there are `labels`. It reads the pattern once, in
/// order, and compares hashes of 64 bits.
bool is_symmetric(runtime::Runtime& rt, const SparseRows& pattern, std::span<const std::int16_t> labels = {});

/// Tests the matrices of one pattern, and keeps a reference to that. An entry and its mirror image agree if they differ
/// by at most 64 rounding errors of the largest entry in either of their rows. A missing entry is zero.
class SymmetryTest {
 public:
  SymmetryTest(runtime::Runtime& rt, const SparseRows& pattern) : rt_(rt), pattern_(pattern) {}

  /// An entry that does not agree with its mirror image, or `none`.
  template <class T>
  Offset find_misfit(std::span<const T> values, Symmetry symmetry);
  /// Whether each entry agrees with its mirror image by its own size, or by the lesser of their diagonal entries.
  /// Then no scaling can show a difference that matters.
  template <class T>
  bool agrees_entry_by_entry(std::span<const T> values, Symmetry symmetry);
  /// As `find_misfit`, under a symmetric scaling that brings the largest entries near 1. Without one, a column of huge
  /// entries can hide any difference in the rows that it crosses.
  template <class T>
  Offset find_scaled_misfit(std::span<const T> values, Symmetry symmetry, const Scaling& scaling);
  /// Whether all the values that have passed so far had the same bits in both triangles.
  bool has_seen_only_equal_triangles() const { return mirrors_.empty(); }

 private:
  /// `scale_of(i, j)` is the size whose rounding errors are allowed in entry (i, j).
  template <class T, class Scale>
  Offset first_misfit(std::span<const T> values, Symmetry symmetry, Scale scale_of);
  void find_mirrors();

  runtime::Runtime& rt_;
  const SparseRows& pattern_;
  /// For each entry, the place of its mirror image within that one's row, or `none`. Only a matrix that is nearly
  /// symmetric, but not to the last bit, needs it.
  Array<Index> mirrors_;
};

}  // namespace sluice
