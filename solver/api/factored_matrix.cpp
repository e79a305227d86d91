#include "api/factored_matrix.hpp"

#include <fmt/core.h>

#include "column/column_lu.hpp"
#include "core/loops.hpp"
#include "core/stopwatch.hpp"
#include "ordering/matching.hpp"
#include "sluice/error.hpp"
#include "solve/refinement.hpp"

namespace sluice {
namespace {

/// Near enough to partial pivoting, which would delay a pivot for any larger entry below it.
constexpr double strict_threshold = 0.5;

/// Whether delayed pivots have added so much work that the matching no longer fits the values.
bool has_gone_stale(double flops, double first_flops) { return flops > 3 * first_flops + 1e7; }

/// A stale plan can cost a thousand times its forecast, so a factorization stops once it is clearly headed that way.
double most_added_flops(double expected_flops) { return 8 * expected_flops + 1e8; }

}  // namespace

template <class T>
FactoredMatrix<T>::FactoredMatrix(Devices<T>& devices, distributed::Team* team, const Options& options,
                                  const Pattern& pattern, std::span<const T> values)
    : devices_(devices),
      team_(team),
      rt_(devices.runtime()),
      options_(options),
      import_(rt_, pattern, options.index_base),
      matrix_(rt_, import_.pattern()),
      threshold_(options.pivot_threshold) {
  matrix_.values = rt_.create<T>(import_.pattern().entries());
  import_.gather(rt_, values, runtime::acquire(matrix_.values, runtime::Mode::write).span());
  if (order() == 0) return;
  plan_ = plan_again();
}

template <class T>
Plan<T> FactoredMatrix<T>::plan_again() {
  const auto values = runtime::acquire(matrix_.values);
  return make_plan<T>(devices_, team_, {import_.pattern(), values.span()}, options_, caution_);
}

template <class T>
void FactoredMatrix<T>::factor(std::span<const T> values, bool reuse_pivots) {
  has_factors_ = tried_strictly_ = confirmed_ = false;
  if (transpose_) transpose_->matrix.values = {};
  import_.gather(rt_, values, runtime::acquire(matrix_.values, runtime::Mode::write).span());

  if (order() > 0) {
    if (has_gone_stale(statistics().factor_flops, first_flops_)) plan_ = plan_again();
    factor_or_match(reuse_pivots);
  }
  has_factors_ = true;
}

template <class T>
bool FactoredMatrix<T>::factor_unless_overgrown(bool reuse_pivots) {
  const double expected_flops = statistics().factor_entries > 0 ? first_flops_ : statistics().forecast.factor_flops;
  try {
    factor_with(plan_, threshold_, reuse_pivots, most_added_flops(expected_flops));
  } catch (const Overgrown&) {
    return false;
  }
  return true;
}

template <class T>
void FactoredMatrix<T>::factor_or_match(bool reuse_pivots) {
  try {
    if (factor_unless_overgrown(reuse_pivots)) return;
    if (!caution_.matching) {  // A strong diagonal gives a better scaling than a matching does.
      plan_ = plan_again();
      if (factor_unless_overgrown(false)) return;
    }
    caution_.matching = true;
  } catch (const Error& error) {
    // Rounding, a scaling made for other values, or one that trusted the diagonal can lose a pivot that the matrix has.
    if (error.failure() != Failure::singular) throw;
    caution_.matching = caution_.full_precision = true;
  }
  plan_ = plan_again();
  factor_with(plan_, threshold_, false);
}

template <class T>
void FactoredMatrix<T>::factor_afresh() {
  plan_ = plan_again();
  has_factors_ = false;
  factor_or_match(false);
  has_factors_ = true;
}

template <class T>
void FactoredMatrix<T>::factor_in_full_precision() {
  caution_.full_precision = true;
  factor_afresh();
}

template <class T>
void FactoredMatrix<T>::confirm_factors() {
  if (confirmed_) return;
  // A scaling for other values can mislead the pivoting, or let the factors underflow.
  const bool suits = equilibrates<T>(rt_, plan_.scaling, {import_.pattern(), runtime::acquire(matrix_.values).span()});
  if (!suits) factor_afresh();
  if (statistics().mixed_precision && !refinement_contracts(system(false))) factor_in_full_precision();
  confirmed_ = true;
}

template <class T>
bool FactoredMatrix<T>::factor_more_strictly() {
  if (statistics().mixed_precision) {
    factor_in_full_precision();
    return true;
  }
  if (std::exchange(tried_strictly_, true)) return false;
  const double threshold = std::max(threshold_, strict_threshold);
  caution_.matching = true;
  try {
    Plan<T> strict = plan_again();
    factor_with(strict, threshold, false);
    plan_ = std::move(strict);
  } catch (const Error& error) {
    if (error.failure() != Failure::singular && error.failure() != Failure::out_of_memory) throw;
    return false;
  } catch (const runtime::OutOfMemory&) {
    return false;
  }
  threshold_ = threshold;
  return true;
}

template <class T>
void FactoredMatrix<T>::factor_with(Plan<T>& plan, double threshold, bool reuse_pivots, double added_limit) {
  check_memory(plan.statistics.forecast);
  FactorCounts counts;
  try {
    counts = plan.factors->factor(matrix_.values,
                                  {threshold, reuse_pivots, options_.index_base, options_.progress, {}, added_limit});
  } catch (const ColumnLuUnsuited&) {
    caution_.fronts = true;
    plan = plan_again();
    return factor_with(plan, threshold, false);
  }
  Statistics& s = plan.statistics;
  if (s.factor_entries == 0) first_flops_ = counts.flops;
  s.factor_entries = counts.entries;
  s.factor_flops = counts.flops;
  s.gpu_flop_share = counts.gpu_flops > 0 ? counts.gpu_flops / counts.flops : 0;
  s.delayed_pivots = counts.delayed_pivots;
}

template <class T>
void FactoredMatrix<T>::check_memory(const Forecast& forecast) const {
  constexpr double mebibyte = 1 << 20;
  const auto available = static_cast<double>(rt_.memory_limit());
  const double limit =
      options_.memory_limit ? std::min(available, static_cast<double>(*options_.memory_limit)) : available;
  const auto needed = static_cast<double>(forecast.peak_host_bytes);
  if (needed <= limit) return;
  throw Error(Failure::out_of_memory,
              fmt::format("the factorization needs {:.1f} MiB of host memory, and the limit is {:.1f} MiB",
                          needed / mebibyte, limit / mebibyte));
}

template <class T>
System<T> FactoredMatrix<T>::system(bool transposed) {
  if (transposed && !transpose_) transpose_.emplace(rt_, import_.pattern());
  if (transposed && !transpose_->matrix.values) {
    const Data<T> values = rt_.create<T>(matrix_.values.size());
    const auto from = runtime::acquire(matrix_.values);
    const auto to = runtime::acquire(values, runtime::Mode::write);
    for_each_index(rt_, import_.pattern().entries(), [&](Offset e) { to[e] = from[transpose_->layout.sources[e]]; });
    transpose_->matrix.values = values;
  }
  return {devices_, transposed ? transpose_->matrix : matrix_, *plan_.factors, transposed, plan_.gpu()};
}

template <class T>
std::vector<float> FactoredMatrix<T>::density(int cells) {
  const auto values = runtime::acquire(matrix_.values);
  return planned_density<T>(rt_, {import_.pattern(), values.span()}, options_, cells);
}

#define SLUICE_INSTANTIATE(T) template class FactoredMatrix<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
