// The first half of the analysis for a very sparse matrix, with its pivots on the diagonal. It needs only the pattern,
// so it can run while another thread looks at the values.
#pragma once

#include <optional>

#include "symbolic/analysis.hpp"

namespace sluice {

struct LightElimination {
  Elimination elimination;  ///< Without the columns.
  /// Whether the factors are so thin that the column LU adds little to them when it pivots around a weak diagonal.
  bool bears_weak_diagonal;
};

/// Whether the options allow `plan_lightly`, and there are few enough entries for it to be worth a try.
bool suits_light_analysis(const SparseRows& pattern, const Options& options);

/// Nothing if the matrix turns out to need the whole analysis: if it is a mesh, if many of its vertices gain more than
/// a few neighbours, or if a dissection would pay.
std::optional<LightElimination> plan_lightly(runtime::Runtime& rt, const SparseRows& pattern, bool complex,
                                             const Options& options, Machine machine);

}  // namespace sluice
