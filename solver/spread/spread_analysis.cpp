#include "spread/spread_analysis.hpp"

#include "distributed/collectives.hpp"
#include "spread/block_matrix.hpp"
#include "spread/rank_planner.hpp"
#include "symbolic/step_clock.hpp"

namespace sluice::spread {
namespace {

using distributed::leader;

Forecast forecast_of(const Workload& of_lu, Symmetry symmetry) {
  if (symmetry == Symmetry::general) return {of_lu.entries, of_lu.flops};
  return {(of_lu.entries + of_lu.order) / 2, of_lu.flops / 2};
}

/// The steps that need no values.
Result analyze_graph(distributed::Team& team, const distributed::RowBlocks& blocks, Survey survey, bool complex,
                     Options options, const Choices& choices, Outline outline) {
  runtime::Communicator& comm = team.comm();
  StepClock clock(outline.statistics.analysis_steps);
  const std::vector<RankGroup> groups = comm.separate({survey.graph.starts, survey.graph.cols});
  survey.graph = {};
  clock.charge("separators");

  distributed::RankPlan own;
  team.together([&] {
    const runtime::ArrayRecycling recycling(comm.runtime());
    RankPlanner planner(comm, blocks.firsts(), deliver_rows(comm, blocks, groups, survey.scaling));
    comm.runtime().trim();
    clock.charge("graph");
    options.ordering = Ordering::dissection;  // Minimum degree, blind to the separators, would fill them in early.
    outline.work = planner.order(options, choices.machine, complex);
    clock.charge("ordering");
    outline.cluster = distributed::as_on_leader(
        comm, comm.rank() == leader ? choices.cluster_for(outline.work, outline.statistics) : distributed::Cluster{});
    own = std::move(planner).plan(outline.cluster, survey.symmetry);

    outline.symmetry = survey.symmetry;
    outline.statistics.forecast = forecast_of(outline.work, survey.symmetry);
    outline.most_rows = distributed::largest_of_all(comm, own.equations.pattern.order());
    outline.most_entries = distributed::largest_of_all(comm, own.equations.pattern.entries());
    outline.starts = blocks.gather_starts();
    outline.scaling = {distributed::gather<std::int16_t>(comm, survey.scaling.rows),
                       distributed::gather<std::int16_t>(comm, survey.scaling.cols)};
    clock.charge("fronts");
  });
  return {std::move(own), std::move(outline)};
}

}  // namespace

/// A leader that gathers the matrix holds it twice, and later once beside its graph and its elimination tree.
bool is_too_large(const runtime::Runtime& leaders, const distributed::RowBlocks& blocks, std::size_t scalar_bytes) {
  constexpr double bytes_a_row = 64;
  const auto bytes_an_entry = static_cast<double>(2 * scalar_bytes + 3 * sizeof(Index));
  return bytes_an_entry * static_cast<double>(blocks.entries()) + bytes_a_row * blocks.order() >
         static_cast<double>(leaders.memory_limit());
}

template <class T>
Result analyze(distributed::Team& team, const distributed::RowBlocks& blocks, std::span<const T> values,
               const Options& options, const Choices& choices) {
  Outline outline;
  StepClock clock(outline.statistics.analysis_steps);
  Survey found;
  team.together([&] { found = survey(team.comm(), blocks, values, choices.form, options.index_base); });
  team.runtime()->trim();
  clock.charge("matching");
  return analyze_graph(team, blocks, std::move(found), is_complex<T>, options, choices, std::move(outline));
}

#define SLUICE_INSTANTIATE(T)                                                                                    \
  template Result analyze(distributed::Team&, const distributed::RowBlocks&, std::span<const T>, const Options&, \
                          const Choices&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::spread
