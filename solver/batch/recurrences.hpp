// LU with fixed pivots and its solves, written out as the lists of operations that systems in lockstep follow.
#pragma once

#include <optional>
#include <span>

#include "core/transpose.hpp"
#include "sluice/kernels/lockstep.hpp"

namespace sluice {

/// The arrays of a `kernels::lockstep::Recurrence`.
struct StepList {
  Array<kernels::lockstep::Step> steps;
  Array<kernels::lockstep::Term> terms;
  Array<Index> level_starts;  ///< Empty until `sort_by_levels`.

  std::span<const kernels::lockstep::Term> terms_of(Offset s) const {
    return std::span(terms).subspan(steps[s].first_term, steps[s + 1].first_term - steps[s].first_term);
  }

  /// Takes the steps in this order.
  void reorder(const auto& order);
  /// Puts side by side the steps that do not need each other. With `makes_factors`, the factors that they read are
  /// results too.
  void sort_by_levels(bool makes_factors);
};

/// The factors L U of a matrix whose rows and columns are taken in a fixed order. Their slots come in the order in
/// which a solve reads them: the rows of L from the first, and then those of U from the last.
class FixedPivots {
 public:
  /// Entry (i, j) of the matrix gets the place (row_places[i], col_places[j]). Gives nothing if the factorization takes
  /// more than `most_terms` products.
  static std::optional<FixedPivots> of(runtime::Runtime& rt, const SparseRows& matrix,
                                       std::span<const Index> row_places, std::span<const Index> col_places,
                                       Offset most_terms);

  Index entries() const { return static_cast<Index>(columns_.entries()); }
  Offset terms() const { return terms_; }

  /// `matrix` is the one that it was made for.
  StepList elimination(runtime::Runtime& rt, const SparseRows& matrix) const;
  /// The forward and the backward pass of a solve. They take b and give x in the matrix's own numbering.
  std::pair<StepList, StepList> substitutions(runtime::Runtime& rt, bool transposed) const;

 private:
  /// The rows of L in column k, without the diagonal.
  std::span<const Index> below(Index k) const {
    return std::span(columns_.cols).subspan(pivots_[k] + 1, columns_.starts[k + 1] - pivots_[k] - 1);
  }

  void choose_slots(runtime::Runtime& rt);

  Array<Index> row_places_;
  Array<Index> row_order_;  ///< The row of the matrix at each place.
  Array<Index> col_order_;
  SparseRows columns_;   ///< For each column of L + U, its rows, ascending.
  Array<Index> pivots_;  ///< The entry of `columns_` that is each pivot.
  Array<Index> slots_;   ///< For each entry of `columns_`.
  Offset terms_ = 0;
};

}  // namespace sluice
