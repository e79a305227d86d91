// What is found out about a matrix before its method is chosen.
#pragma once

#include <optional>
#include <utility>

#include "column/blocks.hpp"
#include "symbolic/analysis.hpp"
#include "symbolic/step_clock.hpp"

namespace sluice {

struct Survey {
  Matching matching;
  Blocks blocks;
  std::optional<Elimination> light{};  ///< From `plan_lightly`, if that suits the values too.
  bool ignores_matching = false;       ///< Whether that has its pivots on a weak diagonal.

  /// Hands over the light elimination, or else is `plan_elimination`.
  template <class T>
  Elimination eliminate(runtime::Runtime& rt, SparseView<T> matrix, const Options& options, Machine machine,
                        Symmetry symmetry) {
    if (!light) return plan_elimination(rt, matrix, matching, options, machine, symmetry);
    light->symmetry = symmetry;
    return *std::exchange(light, std::nullopt);
  }
};

struct SurveyRequest {
  bool forces_matching = false;         ///< See `match_and_scale`.
  std::span<const double> row_sizes{};  ///< Unless it is empty, the scaling is `scaling_by_row_sizes`.
  bool finds_blocks = true;
  bool orders = false;  ///< Whether another thread tries `plan_lightly` meanwhile.
};

/// Matches and scales the matrix, and finds its blocks.
template <class T>
Survey survey_matrix(runtime::Runtime& rt, SparseView<T> matrix, const SurveyRequest& request, const Options& options,
                     Machine machine, StepClock& clock);

}  // namespace sluice
