#include "column/survey.hpp"

#include "column/method.hpp"
#include "core/loops.hpp"
#include "ordering/pivots.hpp"
#include "symbolic/light_analysis.hpp"

namespace sluice {

template <class T>
Survey survey_matrix(runtime::Runtime& rt, SparseView<T> matrix, const SurveyRequest& request, const Options& options,
                     Machine machine, StepClock& clock) {
  const SparseRows& pattern = matrix.pattern;
  Survey survey;
  std::optional<LightElimination> light;
  bool is_diagonal_weak = false;
  const auto look_at_values = [&] {
    Matching& matching = survey.matching = match_and_scale(rt, matrix, request.forces_matching, options.index_base);
    if (!request.row_sizes.empty()) matching.scaling = scaling_by_row_sizes(rt, matrix, request.row_sizes);
    is_diagonal_weak = request.orders && !matching.row_of_col.empty() &&
                       has_weak_diagonal(rt, scaled_levels(matrix, matching.scaling));
    clock.charge("matching");
    if (request.finds_blocks) survey.blocks = blocks_worth_finding(pattern, matching.row_of_col);
    clock.charge("blocks");
  };
  const bool is_worth_a_thread = pattern.entries() > light_grain / 4;
  runtime::parallel_chunks(rt, request.orders ? 2 : 1, is_worth_a_thread ? 1 : 2, [&](Offset begin, Offset end) {
    if (begin == 0) look_at_values();
    if (end == 2) light = plan_lightly(rt, pattern, is_complex<T>, options, machine);
  });
  // Only the column LU can cope with a weak diagonal in such an order, and only without blocks, which need a matching.
  const auto copes = [&] {
    return light->bears_weak_diagonal && survey.blocks.total == 1 &&
           columns_are_quicker(light->elimination.work, machine);
  };
  if (light && (!is_diagonal_weak || copes())) survey.light = std::move(light->elimination);
  survey.ignores_matching = survey.light && is_diagonal_weak;
  // What the light analysis took beyond the other two counts as ordering. Every report names all steps.
  for (const char* step : {"transpose", "pivots", "graph"}) clock.add(step, 0);
  clock.charge("ordering");
  clock.add("tree", 0);
  return survey;
}

#define SLUICE_INSTANTIATE(T)                                                                                    \
  template Survey survey_matrix(runtime::Runtime&, SparseView<T>, const SurveyRequest&, const Options&, Machine, \
                                StepClock&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
