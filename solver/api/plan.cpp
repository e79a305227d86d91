#include "api/plan.hpp"

#include "api/gpu_choice.hpp"
#include "api/settings.hpp"
#include "api/touch_ahead.hpp"
#include "column/column_lu.hpp"
#include "column/column_matrix.hpp"
#include "column/method.hpp"
#include "core/loops.hpp"
#include "core/stopwatch.hpp"
#include "distributed/distribute.hpp"
#include "distributed/shared_ordering.hpp"
#include "distributed/team.hpp"
#include "factor/footprint.hpp"
#include "factor/mixed.hpp"
#include "ordering/symmetric_scaling.hpp"
#include "segments/segmented.hpp"
#include "sluice/error.hpp"
#include "solve/multifrontal.hpp"
#include "spread/spread_analysis.hpp"
#include "symbolic/density.hpp"
#include "symbolic/light_analysis.hpp"
#include "symbolic/step_clock.hpp"
#include "uses/border.hpp"

namespace sluice {
namespace {

bool may_use_gpus(const runtime::Runtime& rt, const Options& options) {
  return options.placement != Placement::cpu && options.gpus != 0 && rt.may_have_gpus();
}

Machine machine_for(const runtime::Runtime& rt, const Options& options, Offset entries) {
  return {rt.workers(), may_use_gpus(rt, options), starts_gpus_early(rt, options, entries)};
}

/// Tests set this variable to reach every schedule with small matrices. See `Target::forced_order`.
Index forced_order(const Options& options) {
  return options.block_size && std::getenv("SLUICE_TEST_FORCE_SCHEDULES") != nullptr ? *options.block_size : none;
}

Target target_for(runtime::Runtime& rt, const Options& options, int gpus, std::size_t scalar_bytes) {
  Target target{.threads = rt.workers(), .gpus = gpus, .block_size = options.block_size.value_or(none)};
  target.scalar_bytes = static_cast<Offset>(scalar_bytes);
  target.forced_order = forced_order(options);
  for (int gpu = 0; gpu < gpus; ++gpu) {
    const auto entries = static_cast<Offset>(rt.gpu_memory(gpu) / scalar_bytes);
    target.gpu_entries = gpu == 0 ? entries : std::min(target.gpu_entries, entries);
  }
  return target;
}

Workload workload_of(const AssemblyTree& tree, bool complex) {
  Workload work{.order = count(tree.row_order), .complex = complex};
  for (const Front& front : tree.fronts) {
    work.entries += sizes_of(tree).entries(front.pivots, front.border);
    work.flops += sizes_of(tree).flops(front.pivots, front.border);
  }
  return work;
}

template <class T>
constexpr bool has_single = !std::is_same_v<T, Single<T>>;

Scaling no_scaling(Index order) { return {Array<std::int16_t>(order, 0), Array<std::int16_t>(order, 0)}; }

/// The matrix by rows, its scaling, and the vectors of a solve with one right-hand side.
Offset system_bytes(Offset order, Offset entries, Offset scalar_bytes) {
  constexpr Offset vectors = 5;
  return entries * (scalar_bytes + Offset{sizeof(Index)}) +
         order * (vectors * scalar_bytes + Offset{sizeof(Offset) + 2 * sizeof(std::int16_t)});
}

/// `system` is what the matrix and the vectors take where the factors are.
void complete(Statistics& s, const runtime::Runtime& rt, const SparseRows& pattern, Offset system) {
  s.forecast.peak_host_bytes += system;
  s.forecast.peak_device_bytes = s.gpus > 0 ? s.forecast.peak_device_bytes + system : 0;
  s.order = pattern.order();
  s.entries = pattern.entries();
  s.threads = rt.workers();
}

template <class T>
Plan<T> plan_as_one(Devices<T>& devices, distributed::Team* team, SparseView<T> matrix, Survey survey,
                    Symmetry symmetry, const Options& options, Caution caution) {
  runtime::Runtime& rt = devices.runtime();
  Matching& matching = survey.matching;
  Plan<T> plan;
  Statistics& s = plan.statistics;
  Stopwatch clock;
  s.matched = !matching.row_of_col.empty();
  plan.ignores_matching = survey.ignores_matching;
  Machine machine = machine_for(rt, options, matrix.pattern.entries());
  const distributed::TeamDissector dissector(team);
  machine.dissector = &dissector;
  MethodPlan method = caution.fronts ? MethodPlan{false, survey.eliminate(rt, matrix, options, machine, symmetry)}
                                     : plan_method(rt, matrix, survey, options, machine, symmetry);
  if (caution.border != nullptr) keep_last(rt, caution.border->pattern, caution.border->kept, method.elimination);
  const SparseRows& pattern = caution.border != nullptr ? caution.border->pattern : matrix.pattern;
  const bool reducible = std::exchange(survey.blocks, {}).total > 1;
  s.method = method.by_columns ? "column" : "multifrontal";
  s.ordering = method.elimination.ordering;
  Workload work = method.elimination.work;
  std::ranges::move(std::exchange(method.elimination.steps, {}), std::back_inserter(s.analysis_steps));
  plan.symmetry = method.by_columns ? Symmetry::general : symmetry;
  s.symmetric = plan.symmetry != Symmetry::general;
  if (s.symmetric) matching.scaling = symmetric_scaling(rt, matrix, matching.scaling);
  plan.scaling = matching.scaling;
  if (!s.symmetric && caution.row_sizes.empty()) sink_long_rows(rt, matrix, matching.scaling);
  if (caution.border != nullptr) sink_border<T>(*caution.border, s.symmetric, matching.scaling);
  clock.lap();

  Offset for_pivoting = 0;  // which a weak diagonal is likely to need
  if (method.by_columns) {
    plan.factors =
        make_column_lu<T>(rt, matrix.pattern, std::move(matching.scaling), std::move(method.elimination), reducible);
  } else {
    s.mixed_precision = has_single<T> && options.precision == Precision::mixed && !caution.full_precision;
    const GpuChoice choice =
        choose_gpus(rt, work, s.mixed_precision || !has_single<T>, options, machine, probe_for(rt));
    std::tie(s.gpus, machine, s.gpu_note) = std::tie(choice.gpus, choice.machine, choice.note);
    if (machine.gpu || !s.gpu_note.empty()) s.analysis_steps.push_back({"gpu start", clock.lap()});
    machine.keeps_levels = forced_order(options) != none;
    if (team != nullptr) rt.trim();
    Analysis analysis = shape_fronts(rt, method.elimination, options, machine, caution.shuffle);
    work = workload_of(analysis.tree, is_complex<T>);
    const Target target = target_for(rt, options, s.gpus, s.mixed_precision ? sizeof(Single<T>) : sizeof(T));
    const bool is_shared = distributed::ranks_to_use(team, analysis.tree, is_complex<T>, target) > 1;
    Scaling before_rounding;
    if (s.mixed_precision && !is_shared) before_rounding = std::exchange(matching.scaling, no_scaling(pattern.order()));
    if (!is_shared) map_fronts(rt, pattern, matching.scaling, std::move(method.elimination), analysis);
    method.elimination = {};
    std::ranges::move(analysis.steps, std::back_inserter(s.analysis_steps));
    clock.lap();
    if (s.matched) for_pivoting = tree_bytes(analysis.tree);
    const auto fronts_on = [&]<class U>(Devices<U>& chosen) {
      return std::make_unique<Multifrontal<U>>(chosen, std::move(analysis.tree), std::move(matching.scaling), target);
    };
    if (is_shared) {
      plan.factors = std::make_unique<distributed::Distributed<T>>(
          *team, pattern, std::move(analysis.tree), std::move(matching.scaling), target, s.mixed_precision);
    } else if (!s.mixed_precision) {
      plan.factors = fronts_on(devices);
    } else if constexpr (has_single<T>) {
      plan.factors =
          make_mixed<T>(rt, matrix.pattern, std::move(before_rounding), fronts_on(devices.single()), machine.gpu);
    }
    if (caution.border != nullptr) plan.factors = make_bordered(*caution.border, std::move(plan.factors));
  }

  s.forecast = {work.entries, work.flops, plan.factors->peak_host_bytes() + for_pivoting,
                plan.factors->peak_device_bytes(),
                method.by_columns ? predicted_column_seconds(work) : predicted_factor_seconds(work, machine)};
  s.analysis_steps.push_back({"layout", clock.lap()});
  return plan;
}

/// Adds what was planned for a segment. The one with the most work names the method and the ordering.
void add_segment(Statistics& whole, const Statistics& segment, double& most_flops) {
  if (segment.forecast.factor_flops >= most_flops) {
    std::tie(whole.method, whole.ordering, most_flops) =
        std::tie(segment.method, segment.ordering, segment.forecast.factor_flops);
  }
  whole.gpus = std::max(whole.gpus, segment.gpus);
  if (whole.gpu_note.empty()) whole.gpu_note = segment.gpu_note;
  whole.mixed_precision = whole.mixed_precision || segment.mixed_precision;
  whole.forecast.factor_entries += segment.forecast.factor_entries;
  whole.forecast.factor_flops += segment.forecast.factor_flops;
  whole.forecast.factor_seconds += segment.forecast.factor_seconds;
  StepClock steps(whole.analysis_steps);
  for (const TimedStep& step : segment.analysis_steps) steps.add(step.name, step.seconds);
}

template <class T>
Plan<T> plan_by_segments(Devices<T>& devices, std::span<const T> values, std::vector<Segment> segments, Scaling scaling,
                         const Options& options, Caution caution) {
  runtime::Runtime& rt = devices.runtime();
  Statistics whole;
  double most_flops = 0;
  std::vector<PlannedSegment<T>> planned;
  for (Segment& each : segments) {
    auto segment = std::make_unique<Segment>(std::move(each));
    const Array<T> own =
        tabulate<T>(rt, segment->pattern.entries(), [&](Offset k) { return values[segment->sources[k]]; });
    Plan<T> plan =
        plan_as_one<T>(devices, nullptr, {segment->pattern, own},
                       {std::move(segment->matching), std::move(segment->blocks)}, Symmetry::general, options, caution);
    add_segment(whole, plan.statistics, most_flops);
    whole.forecast.factor_entries += segment->coupling.entries();
    planned.push_back({std::move(segment), std::move(plan.factors), plan.statistics.forecast.factor_flops});
  }
  auto factors = make_segmented(rt, std::move(planned));
  whole.forecast.peak_host_bytes = factors->peak_host_bytes();
  whole.forecast.peak_device_bytes = factors->peak_device_bytes();
  return {std::move(factors), std::move(whole), std::move(scaling)};
}

bool insists_on_symmetry(const Options& options) { return options.form == Form::cholesky || options.form == Form::ldl; }

bool fixes_order(const Options& options) {
  return options.ordering == Ordering::given || options.ordering == Ordering::natural;
}

/// An order that the caller has fixed is kept whole, and so is a matrix that ranks are to share.
bool may_cut(const distributed::Team* team, const Options& options) { return team == nullptr && !fixes_order(options); }

/// L D L' cannot plan its pairs in an order that the caller has fixed. In a bipartite matrix the pairs would join two
/// halves that LU factors apart, and double the flops.
bool prefers_lu(const Options& options, const SparseRows& pattern, const Matching& matching) {
  return !matching.row_of_col.empty() && (fixes_order(options) || is_bipartite(pattern));
}

}  // namespace

bool starts_gpus_early(const runtime::Runtime& rt, const Options& options, Offset entries) {
  return may_use_gpus(rt, options) && is_worth_starting_gpus(options, entries);
}

template <class T>
Plan<T> make_plan(Devices<T>& devices, distributed::Team* team, SparseView<T> matrix,
                  const std::function<Symmetry()>& find_symmetry, const Options& options, Caution caution) {
  runtime::Runtime& rt = devices.runtime();
  const bool insists = insists_on_symmetry(options);
  caution.fronts =
      caution.fronts || insists || forced_order(options) != none || matrix.pattern.entries() > most_column_entries;
  Symmetry symmetry = insists ? find_symmetry() : Symmetry::general;
  std::vector<TimedStep> steps;
  StepClock clock(steps);
  const SurveyRequest request{.forces_matching = caution.matching,
                              .row_sizes = caution.row_sizes,
                              .finds_blocks = !insists,
                              .orders = !caution.fronts && !caution.matching && !caution.whole_analysis &&
                                        suits_light_analysis(matrix.pattern, options)};
  const Machine machine = machine_for(rt, options, matrix.pattern.entries());
  // A survey that orders has work for the second thread, so then the pages are touched only after it.
  const std::size_t least_bytes = 40 * (matrix.pattern.entries() + Offset{3} * matrix.pattern.order());
  std::optional<TouchAhead> touching;
  if (!request.orders) touching.emplace(rt, least_bytes);
  Survey survey = survey_matrix(rt, matrix, request, options, machine, clock);
  if (request.orders) touching.emplace(rt, least_bytes);
  const bool matched = !survey.matching.row_of_col.empty();
  if (!insists && !(survey.light && columns_are_quicker(survey.light->work, machine))) {
    symmetry = find_symmetry();
    if (symmetry != Symmetry::general && prefers_lu(options, matrix.pattern, survey.matching))
      symmetry = Symmetry::general;
    clock.skip();  // which leaves it to the import
  }
  if (caution.border != nullptr && symmetry != Symmetry::general) symmetry = caution.border->symmetry;
  std::vector<Segment> segments;
  if (!insists && !caution.whole && may_cut(team, options))
    segments = cut_into_segments(matrix.pattern, survey.matching, survey.blocks);
  clock.charge("blocks");

  Plan<T> plan = segments.empty() ? plan_as_one(devices, team, matrix, std::move(survey), symmetry, options, caution)
                                  : plan_by_segments(devices, matrix.values, std::move(segments),
                                                     std::move(survey.matching.scaling), options, caution);
  Statistics& s = plan.statistics;
  for (const TimedStep& step : s.analysis_steps) clock.add(step.name, step.seconds);
  s.analysis_steps = std::move(steps);
  s.matched = matched;
  complete(s, rt, matrix.pattern, system_bytes(matrix.pattern.order(), matrix.pattern.entries(), sizeof(T)));
  return plan;
}

template <class T>
spread::Choices choices_for_spreading(distributed::Team& team, const Options& options) {
  runtime::Runtime& rt = *team.runtime();
  const Machine machine = machine_for(rt, options, 0);
  return {options.form, machine, [&, machine](const Workload& work, Statistics& s) {
            s.mixed_precision = has_single<T> && options.precision == Precision::mixed;
            const GpuChoice choice =
                choose_gpus(rt, work, s.mixed_precision || !has_single<T>, options, machine, probe_for(rt));
            std::tie(s.gpus, s.gpu_note) = std::tie(choice.gpus, choice.note);
            return distributed::Cluster{team.comm().size(), choice.machine, is_complex<T>,
                                        options.block_size.value_or(none), team.settings().grid_rows};
          }};
}

template <class T>
Plan<T> plan_from_outline(distributed::Team& team, const SparseRows& pattern, spread::Outline outline,
                          const Options& options) {
  runtime::Runtime& rt = *team.runtime();
  Plan<T> plan{{}, std::move(outline.statistics), outline.scaling, outline.symmetry};
  Statistics& s = plan.statistics;
  StepClock clock(s.analysis_steps);
  s.method = "multifrontal";
  s.ordering = "ptscotch";
  s.symmetric = plan.symmetry != Symmetry::general;
  const Target target = target_for(rt, options, s.gpus, s.mixed_precision ? sizeof(Single<T>) : sizeof(T));
  plan.factors =
      std::make_unique<distributed::Distributed<T>>(team, pattern.starts, plan.symmetry, s.forecast.factor_flops,
                                                    std::move(outline.scaling), target, s.mixed_precision);
  s.forecast.peak_host_bytes = plan.factors->peak_host_bytes();
  s.forecast.peak_device_bytes = plan.factors->peak_device_bytes();
  s.forecast.factor_seconds = predicted_factor_seconds(outline.work, outline.cluster.machine);
  complete(s, rt, pattern, system_bytes(outline.most_rows, outline.most_entries, sizeof(T)));
  clock.charge("layout");
  return plan;
}

template <class T>
std::vector<float> planned_density(runtime::Runtime& rt, SparseView<T> matrix, Symmetry symmetry,
                                   const Options& options, int cells) {
  const Machine machine = machine_for(rt, options, matrix.pattern.entries());
  std::vector<TimedStep> steps;
  StepClock clock(steps);
  const bool orders = !insists_on_symmetry(options) && suits_light_analysis(matrix.pattern, options);
  Survey survey = survey_matrix(rt, matrix, {.finds_blocks = false, .orders = orders}, options, machine, clock);
  Elimination elimination = survey.eliminate(rt, matrix, options, machine, symmetry);
  return factor_density(
      build_fronts(rt, matrix.pattern, survey.matching.scaling, std::move(elimination), options, machine).tree, cells);
}

#define SLUICE_INSTANTIATE(T)                                                                                    \
  template Plan<T> make_plan(Devices<T>&, distributed::Team*, SparseView<T>, const std::function<Symmetry()>&,   \
                             const Options&, Caution);                                                           \
  template spread::Choices choices_for_spreading<T>(distributed::Team&, const Options&);                         \
  template Plan<T> plan_from_outline<T>(distributed::Team&, const SparseRows&, spread::Outline, const Options&); \
  template std::vector<float> planned_density(runtime::Runtime&, SparseView<T>, Symmetry, const Options&, int);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
