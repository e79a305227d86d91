#pragma once

#include <span>

#include "core/sparse.hpp"
#include "sluice/pattern.hpp"
#include "sluice/runtime/runtime.hpp"

namespace sluice {

/// Brings the caller's arrays into sorted rows without duplicates, with both triangles. It keeps no pointer to them.
class Import {
 public:
  /// Throws `Failure::bad_input`, with the position, if the arrays describe no square matrix.
  Import(runtime::Runtime& rt, const Pattern& given, int index_base);
  /// For sorted rows whose columns others have.
  Import(Array<Offset> starts, int index_base)
      : pattern_{std::move(starts), {}}, given_entries_(pattern_.entries()), index_base_(index_base) {}

  const SparseRows& pattern() const { return pattern_; }
  /// Those of the pattern, for an owner that frees them while others have them, and then puts them back.
  Array<Index>& columns() { return pattern_.cols; }
  /// How many values the caller passes: duplicates count.
  Offset given_entries() const { return given_entries_; }
  /// Whether the caller's values already stand as those of `pattern()` do, so that `gather` only checks and copies.
  bool keeps_order() const { return sources_.empty(); }
  /// The arrays of the `kernels::Sources` by which `gather` works. Either may be empty.
  const Array<Offset>& source_places() const { return sources_; }
  const Array<Offset>& source_starts() const { return source_starts_; }

  /// Fills `values`, one for each entry of `pattern()`. Duplicates are summed in the order in which they were given.
  /// Throws `Failure::bad_input` if `given` has the wrong length or a value is not finite.
  template <class T>
  void gather(runtime::Runtime& rt, std::span<const T> given, std::span<T> values) const;

 private:
  /// Returns the sign of row minus column in the half that was not given.
  int add_mirror_images(runtime::Runtime& rt);
  void mark_conjugates(runtime::Runtime& rt, int side);
  void sort_rows(runtime::Runtime& rt);
  void merge_duplicates(runtime::Runtime& rt);

  SparseRows pattern_;
  Offset given_entries_;
  int index_base_;
  Array<Offset> sources_;        ///< The caller's positions, by row and column. Empty for sorted CSR.
  Array<Offset> source_starts_;  ///< Where each entry's sources start. Empty without duplicates.
};

}  // namespace sluice
