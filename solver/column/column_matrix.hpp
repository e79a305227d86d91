#pragma once

#include <limits>

#include "symbolic/analysis.hpp"

namespace sluice {

/// The column LU numbers a matrix's entries with 32 bits.
inline constexpr Offset most_column_entries = std::numeric_limits<Index>::max();

/// `kernels::scaled`, with one product wherever the power of two is a number.
template <class T>
T scaled_quickly(T value, int exponent) {
  if (std::abs(exponent) > Scaling::largest_exponent) [[unlikely]]
    return kernels::scaled(value, exponent);
  return static_cast<T>(std::conditional_t<is_complex<T>, std::complex<double>, double>(value) *
                        kernels::power_of_two(exponent));
}

/// The matrix as the column LU reads it: by columns, in the order of elimination and in upper block triangular form.
struct ColumnMatrix {
  struct Entry {
    Index row;
    Index source;  ///< Where its value stands among those of the matrix by rows.
  };
  static constexpr Index look_ahead = 48;

  Array<Index> row_order;  ///< The original number of each row.
  Array<Index> col_order;
  Scaling scaling{};            ///< In the new order.
  Array<Index> block_starts{};  ///< One more than there are blocks.
  Array<Index> starts{};
  Array<Entry> entries{};  ///< With `look_ahead` more at the end, which belong to no column.

  Index order() const { return count(col_order); }
  Index blocks() const { return count(block_starts) - 1; }
  Index length(Index j) const { return starts[j + 1] - starts[j]; }

  /// Calls `visit(row, scaled value)` for the entries of column j. The values lie scattered, so later ones are fetched
  /// meanwhile.
  template <class T, class Visit>
  void for_each_in_column(Index j, const T* values, Visit visit) const {
    const std::int16_t* const row_exponents = scaling.rows.data();
    const int col_exponent = scaling.cols[j];
    const Entry* const end = entries.data() + starts[j + 1];
    for (const Entry* entry = entries.data() + starts[j]; entry != end; ++entry) {
      __builtin_prefetch(values + entry[look_ahead].source);
      visit(entry->row, scaled_quickly(values[entry->source], row_exponents[entry->row] + col_exponent));
    }
  }
};

/// Keeps the order of `elimination` within each block.
ColumnMatrix arrange_columns(runtime::Runtime& rt, const SparseRows& pattern, const Scaling& scaling,
                             Elimination elimination, bool may_be_reducible);

}  // namespace sluice
