#include "api/factorer.hpp"

#include <fmt/core.h>

#include <climits>

#include "api/gpu_choice.hpp"
#include "column/column_lu.hpp"
#include "distributed/distribute.hpp"
#include "ordering/symmetric_scaling.hpp"
#include "solve/convergence.hpp"
#include "solve/probes.hpp"

namespace sluice {
namespace {

/// Near enough to partial pivoting, which would delay a pivot for any larger entry below it.
constexpr double strict_threshold = 0.5;

/// A threshold that delays few pivots. Refinement makes up for the growth that it allows, or else the check tells.
template <class T>
constexpr double lenient_threshold = sizeof(Real<T>) == sizeof(double) ? 1e-6 : 1e-4;

/// What KLU and UMFPACK ask of a pivot on the diagonal.
constexpr double gpu_threshold = 0.001;

/// Whether delayed pivots have added so much work that the matching no longer fits the values.
bool has_gone_stale(double flops, double first_flops) { return flops > 3 * first_flops + 1e7; }

/// Whether pivoting has added so much that an order which follows the matching is worth a second analysis. It happens
/// where a long row has become a pivot early.
bool has_filled_in(Offset entries, Offset forecast) { return 2 * entries > 3 * forecast; }

/// A stale plan can cost a thousand times its forecast, so a factorization stops once it is clearly headed that way.
double most_added_flops(double expected_flops) { return 8 * expected_flops + 1e8; }

}  // namespace

Recipe Recipe::careful() const {
  Recipe next = *this;
  next.caution.matching = next.caution.full_precision = true;
  if (form == Form::automatic) next.form = Form::lu;
  return next;
}

Recipe Recipe::strict() const {
  Recipe next = careful();
  next.threshold = std::max(threshold, strict_threshold);
  ++next.caution.shuffle;
  return next;
}

Recipe Recipe::reordered(std::string_view used) const {
  Recipe next = strict();
  next.caution.fronts = true;
  if (ordering != Ordering::given && ordering != Ordering::natural) {
    next.ordering = used == "dissection" || used == "metis" ? Ordering::amd : Ordering::dissection;
  }
  return next;
}

template <class T>
Factorer<T>::Factorer(Devices<T>& devices, distributed::Team* team, const Options& options, StoredMatrix<T>& matrix,
                      const Recipe& recipe)
    : devices_(devices), team_(team), options_(options), matrix_(matrix), recipe_(recipe) {
  plan(recipe);
}

template <class T>
bool Factorer<T>::plan(const Recipe& recipe) {
  Options options = options_;
  options.ordering = recipe.ordering;
  options.form = recipe.form;
  if (recipe.repeated) options.expected_factorizations = INT_MAX;
  const auto symmetry = [&] { return symmetry_for(recipe.form); };
  const auto values = runtime::acquire(matrix_.values);
  Plan<T> next = make_plan<T>(devices_, team_, {matrix_.pattern, values.span()}, symmetry, options, recipe.caution);
  const bool differs = next.scaling.rows != plan_.scaling.rows || next.scaling.cols != plan_.scaling.cols ||
                       next.statistics.matched != plan_.statistics.matched;
  plan_ = std::move(next);
  recipe_ = recipe;
  first_flops_ = statistics().forecast.factor_flops;
  return differs;
}

template <class T>
Symmetry Factorer<T>::symmetry_for(Form form) {
  if (form == Form::lu) return Symmetry::general;
  if (form == Form::cholesky) matrix_.require(Symmetry::hermitian, "Cholesky's factorization", options_.index_base);
  const Symmetry likely = matrix_.has(Symmetry::hermitian) ? Symmetry::hermitian : Symmetry::symmetric;
  if (form == Form::ldl) matrix_.require(likely, "LDL'", options_.index_base);
  return matrix_.has_when_scaled(likely) ? likely : Symmetry::general;
}

/// A GPU pays dearly for each pivot that leaves the plan, so the default threshold is lower there. That is only where
/// refinement can make up for it: not in single precision, for a Schur complement, or after something has gone wrong.
template <class T>
double Factorer<T>::threshold() const {
  const bool can_refine = sizeof(Real<T>) == sizeof(double) && !statistics().mixed_precision &&
                          recipe_.caution.border == nullptr && !recipe_.caution.matching;
  const bool is_default = recipe_.threshold == Options{}.pivot_threshold;
  return statistics().gpus > 0 && is_default && can_refine ? gpu_threshold : recipe_.threshold;
}

/// No pivot of a definite matrix takes more from a diagonal entry than that holds, and scaling leaves those entries
/// within a small factor of each other.
template <class T>
double Factorer<T>::harmless_update(const DiagonalSigns& diagonal) const {
  if (recipe_.form != Form::cholesky) return 16 * diagonal.least;
  require_definite(diagonal.misfit);
  return HUGE_VAL;
}

template <class T>
void Factorer<T>::require_definite(Index misfit) const {
  if (misfit == none) return;
  throw Error(Failure::indefinite,
              fmt::format("the matrix is not definite: Cholesky's factorization breaks down in column {}",
                          Offset{misfit} + options_.index_base));
}

/// The cores are idle while a GPU factors. Returns whether the values were symmetric, and the factors are good.
template <class T>
bool Factorer<T>::factor_beside_symmetry_test(bool reuse_pivots) {
  TaskGroup beside(devices_.runtime());
  matrix_.test_symmetry(symmetry(), beside);
  const bool factored = unless_singular([&] { return factor_by_recipe(reuse_pivots, true); });
  beside.wait();
  return factored && (matrix_.is_on_gpu() ? matrix_.has(symmetry()) : matrix_.has_when_scaled(symmetry()));
}

/// The ranks of a team keep the devices that they started with.
template <class T>
void Factorer<T>::weigh_move_to_gpu() {
  if (recipe_.repeated || team_ != nullptr) return;
  recipe_.repeated = should_move_to_gpu(devices_.runtime(), options_, statistics(), is_complex<T>, factorizations_++);
  if (recipe_.repeated) drop_factors();
}

template <class T>
void Factorer<T>::factor(bool reuse_pivots) {
  weigh_move_to_gpu();
  if (!plan_.factors || plan_.is_loaded || has_gone_stale(statistics().factor_flops, first_flops_)) plan(recipe_);
  if (symmetry() != Symmetry::general) {
    if (statistics().gpus > 0 && factor_beside_symmetry_test(reuse_pivots)) return;
    if (!matrix_.has_when_scaled(symmetry())) plan(recipe_);
  }
  if (unless_singular([&] { return factor_despite_delays(reuse_pivots), true; })) return;

  // Rounding, a scaling made for other values, or one that trusted the diagonal can lose a pivot that the matrix has.
  plan(recipe_.careful());
  try {
    factor_despite_delays(false);
  } catch (const Error& error) {
    if (error.failure() != Failure::singular || !factor_despite_growth()) throw;
  }
}

template <class T>
void Factorer<T>::factor_despite_delays(bool reuse_pivots) {
  if (factor_by_recipe(reuse_pivots, true)) return;
  Recipe next = recipe_;
  if (!next.caution.matching) {  // A strong diagonal gives a better scaling than a matching does.
    if (plan(next) && factor_by_recipe(false, true)) return;
    next.caution.matching = true;
  }
  if (plan(next) && factor_by_recipe(false, true)) return;
  if (next.threshold > lenient_threshold<T>) {
    recipe_.threshold = lenient_threshold<T>;
    if (unless_singular([&] { return factor_by_recipe(false, true); })) return;
    recipe_.threshold = next.threshold;
  }
  factor_by_recipe(false, false);
}

/// Entries that grow until they overflow also leave a column without a pivot. In another order a singular matrix may
/// get a pivot made of rounding errors, so the new factors count only if they show that it is regular.
template <class T>
bool Factorer<T>::factor_despite_growth() {
  drop_factors();
  Factorer other(devices_, team_, options_, matrix_, recipe_.reordered(statistics().ordering));
  if (!unless_singular([&] { return other.factor_by_recipe(false, true); })) return false;
  if (!refinement_contracts(other.system(false), other.scaling())) return false;
  std::tie(recipe_, plan_, first_flops_) = std::tuple(other.recipe_, std::move(other.plan_), other.first_flops_);
  return true;
}

template <class T>
bool Factorer<T>::factor_by_recipe(bool reuse_pivots, bool bounded) {
  return factor_with(symmetry() == Symmetry::hermitian ? matrix_.diagonal_signs(scaling()) : DiagonalSigns{},
                     reuse_pivots, bounded);
}

template <class T>
distributed::Distributed<T>* Factorer<T>::on_ranks() const {
  return team_ == nullptr ? nullptr : dynamic_cast<distributed::Distributed<T>*>(plan_.factors.get());
}

template <class T>
bool Factorer<T>::factor_on_ranks(bool reuse_pivots, const DiagonalSigns& diagonal) {
  return !has_gone_stale(statistics().factor_flops, first_flops_) &&
         unless_singular([&] { return factor_with(diagonal, reuse_pivots, true); });
}

template <class T>
bool Factorer<T>::factor_with(const DiagonalSigns& diagonal, bool reuse_pivots, bool bounded) {
  check_memory();
  plan_.supernodes.reset();
  const auto factor_with_more = [&](bool Caution::*caution) {
    Recipe next = recipe_;
    next.caution.*caution = true;
    plan(next);
    return factor_by_recipe(false, bounded);
  };
  FactorCounts counts;
  try {
    counts = plan_.factors->factor(matrix_.values, {threshold(),
                                                    reuse_pivots,
                                                    options_.index_base,
                                                    options_.progress,
                                                    {},
                                                    bounded ? most_added_flops(first_flops_) : HUGE_VAL,
                                                    harmless_update(diagonal)});
  } catch (const Overgrown&) {
    return false;
  } catch (const ColumnLuUnsuited&) {
    return factor_with_more(plan_.ignores_matching ? &Caution::whole_analysis : &Caution::fronts);
  }
  if (plan_.ignores_matching && has_filled_in(counts.entries, statistics().forecast.factor_entries))
    return factor_with_more(&Caution::whole_analysis);
  if (recipe_.form == Form::cholesky) {  // the diagonal has one sign, and every pivot must have that
    const PivotSigns signs = plan_.factors->signs();
    require_definite(diagonal.negative ? signs.first_positive : signs.first_negative);
  }
  Statistics& s = plan_.statistics;
  if (s.factor_entries == 0) first_flops_ = counts.flops;
  s.factor_entries = counts.entries;
  s.factor_flops = counts.flops;
  s.gpu_flop_share = counts.gpu_flops > 0 ? counts.gpu_flops / counts.flops : 0;
  s.delayed_pivots = counts.delayed_pivots;
  return true;
}

template <class T>
void Factorer<T>::check_memory() const {
  constexpr double mebibyte = 1 << 20;
  const auto available = static_cast<double>(devices_.runtime().memory_limit());
  const double limit =
      options_.memory_limit ? std::min(available, static_cast<double>(*options_.memory_limit)) : available;
  const auto needed = static_cast<double>(statistics().forecast.peak_host_bytes);
  if (needed <= limit) return;
  throw Error(Failure::out_of_memory,
              fmt::format("the factorization needs {:.1f} MiB of host memory, and the limit is {:.1f} MiB",
                          needed / mebibyte, limit / mebibyte));
}

template <class T>
System<T> Factorer<T>::system(bool transposed) {
  try {
    if (!plan_.factors) factor(false);
  } catch (...) {
    drop_factors();
    throw;
  }
  return {devices_, transposed ? matrix_.transposed() : matrix_, *plan_.factors, transposed, plan_.gpu()};
}

#define SLUICE_INSTANTIATE(T) template class Factorer<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
