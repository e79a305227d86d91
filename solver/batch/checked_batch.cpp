#include "batch/checked_batch.hpp"

#include <fmt/core.h>

#include "api/settings.hpp"
#include "core/gpu_probe.hpp"
#include "solve/convergence.hpp"

namespace sluice {
namespace {

/// With more products for each entry of the factors, dense kernels on one system at a time are quicker.
constexpr Offset most_terms_for_each_entry = 64;
/// If so many systems in a row give no pivots, the pattern is likely to have none.
constexpr Offset most_systems_tried = 16;

/// Whether it is the system's own failure, which leaves the others unharmed.
bool concerns_one_system(const Error& error) {
  const Failure failure = error.failure();
  return failure == Failure::singular || failure == Failure::inaccurate || failure == Failure::bad_input;
}

Options validated_for_batch(Options options) {
  if (options.form == Form::cholesky || options.form == Form::ldl || options.precision != Precision::full ||
      options.singular != Singular::error) {
    throw Error(Failure::bad_input, "a batch has only LU factors in full precision, and solves no singular system");
  }
  return validated(std::move(options));
}

}  // namespace

template <class T>
CheckedBatch<T>::CheckedBatch(std::shared_ptr<runtime::Runtime> runtime, Options options, KernelFactory<T> kernels)
    : runtime_(std::move(runtime)),
      options_(validated_for_batch(std::move(options))),
      kernels_(kernels),
      devices_(*runtime_, kernels),
      arrays_(devices_, options_) {}

template <class T>
template <class Call>
auto CheckedBatch<T>::guarded(Call call) {
  return sluice::guarded([&] {
    const runtime::Scope scope(*runtime_, options_.interrupted);
    return call();
  });
}

template <class T>
void CheckedBatch<T>::analyze(const Pattern& pattern) {
  has_factors_ = is_too_dense_ = false;
  loners_.clear();
  outcomes_.clear();
  lockstep_.reset();
  import_.reset();
  statistics_ = {};
  if (pattern.inner.size() == 0) throw Error(Failure::bad_input, "the pattern of a batch needs at least one entry");
  guarded([&] { import_.emplace(*runtime_, pattern, options_.index_base); });
}

template <class T>
Pattern CheckedBatch<T>::own_pattern() const {
  return Pattern::csr(import_->pattern().order(), import_->pattern().starts, import_->pattern().cols);
}

template <class T>
Array<T> CheckedBatch<T>::gathered(std::span<const T> values, Offset system) const {
  Array<T> own(import_->pattern().entries());
  arrays_.with_values(values.subspan(system * import_->given_entries(), import_->given_entries()),
                      [&](std::span<const T> given) { import_->gather<T>(*runtime_, given, own); });
  return own;
}

/// Single systems that are sparse enough for lockstep are quicker on the CPU.
template <class T>
std::unique_ptr<ExtendedSolver<T>> CheckedBatch<T>::new_solver(Options options) const {
  options.arrays_on_gpu = false;
  if (!is_too_dense_) options.placement = Placement::cpu;
  return std::make_unique<ExtendedSolver<T>>(runtime_, std::move(options), kernels_);
}

/// Sending the values to a GPU takes about as long as factoring them where they are.
template <class T>
int CheckedBatch<T>::choose_gpu() {
  if (options_.placement != Placement::gpu && !options_.arrays_on_gpu) return none;
  if (options_.placement == Placement::cpu || !has_usable_gpus(*runtime_)) {
    if (options_.placement != Placement::gpu) return none;
    throw Error(Failure::device, "placement on the GPU was asked for, but no GPU can be used");
  }
  return 0;
}

/// Takes the order and the pivots of the first regular system from `first` on.
template <class T>
void CheckedBatch<T>::choose_pivots(std::span<const T> values, Offset first) {
  const Offset systems = std::ssize(values) / import_->given_entries();
  const int gpu = choose_gpu();
  Options options = options_;
  options.form = Form::lu;
  options.expected_factorizations =
      static_cast<int>(std::min<double>(1.0 * systems * options.expected_factorizations, 1e6));
  // A GPU waits once for each level of the tree, and dissection gives the fewest.
  if (gpu != none && options.ordering == Ordering::automatic) options.ordering = Ordering::dissection;
  lockstep_.reset();
  for (Offset system = first; system < std::min(systems, first + most_systems_tried); ++system) {
    const auto solver = new_solver(options);
    std::optional<FixedPivots> pivots;
    Array<T> own;
    try {
      own = gathered(values, system);
      solver->analyze(own_pattern(), own);
      const Forecast forecast = solver->statistics().forecast;
      const Offset most_terms = std::min<Offset>(most_terms_for_each_entry * forecast.factor_entries, INT32_MAX);
      if (forecast.factor_flops / 2 <= static_cast<double>(most_terms)) {
        solver->factor(own, false);
        const Triangles<T> factors = solver->triangles();
        pivots = FixedPivots::of(*runtime_, import_->pattern(), factors.row_places, factors.col_places, most_terms);
      }
    } catch (const Error& error) {
      if (!own.empty() && error.failure() == Failure::bad_input) throw;  // the values were sound, so an option is not
      if (!concerns_one_system(error)) throw;
      continue;
    }
    statistics_ = solver->statistics();
    is_too_dense_ = !pivots;
    if (is_too_dense_) return;
    statistics_.method = "lockstep";
    statistics_.factor_entries = pivots->entries();
    statistics_.factor_flops = 2.0 * static_cast<double>(pivots->terms());
    statistics_.gpu_flop_share = statistics_.gpus = gpu == none ? 0 : 1;
    lockstep_.emplace(devices_, *import_, std::move(*pivots), gpu);
    return;
  }
}

template <class T>
Offset CheckedBatch<T>::factor(std::span<const T> values) {
  if (!import_) throw Error(Failure::bad_input, "no pattern has been analyzed: call analyze first");
  const Offset systems = std::ssize(values) / import_->given_entries();
  if (systems * import_->given_entries() != std::ssize(values)) {
    throw Error(Failure::bad_input, fmt::format("there are {} values, which is no multiple of the pattern's {} entries",
                                                values.size(), import_->given_entries()));
  }
  has_factors_ = false;
  return guarded([&] {
    const auto has_own_factors = [](const Loner& loner) { return loner.solver != nullptr; };
    const bool is_stale = 2 * std::ranges::count_if(loners_, has_own_factors) > std::ssize(loners_);
    if (!is_too_dense_ && (!lockstep_ || is_stale)) {
      const Offset first = is_stale ? std::ranges::find_if(loners_, has_own_factors) - loners_.begin() : 0;
      choose_pivots(values, first < systems ? first : 0);
    }
    loners_.resize(systems);
    outcomes_.assign(systems, {});
    std::vector<Index> failed(systems, 1);
    if (lockstep_ && systems > 0)
      std::ranges::copy(runtime::acquire(lockstep_->factor(arrays_.lend(values))).span(), failed.begin());
    for (Offset system = 0; system < systems; ++system) {
      Loner last = std::exchange(loners_[system], {});
      if (failed[system] != 0) factor_alone(system, std::move(last.solver), [&] { return gathered(values, system); });
    }
    has_factors_ = true;
    return failures();
  });
}

template <class T>
template <class Values>
void CheckedBatch<T>::factor_alone(Offset system, std::unique_ptr<ExtendedSolver<T>> solver, Values values) {
  try {
    const Array<T> own = values();
    const bool has_pivots = solver != nullptr;
    if (!has_pivots) (solver = new_solver(options_))->analyze(own_pattern(), own);
    solver->factor(own, has_pivots);
    loners_[system].solver = std::move(solver);
    outcomes_[system] = {.alone = true};
  } catch (const Error& error) {
    if (!concerns_one_system(error)) throw;
    loners_[system].refusal = error;
    outcomes_[system] = {error.failure(), error.what(), true};
  }
}

template <class T>
Offset CheckedBatch<T>::solve(std::span<const T> b, std::span<T> x, Operation operation) {
  if (!has_factors_) throw Error(Failure::bad_input, "there are no factors: call factor first");
  const Offset systems = std::ssize(outcomes_);
  const Offset n = import_->pattern().order();
  if (std::ssize(b) != systems * n || x.size() != b.size()) {
    throw Error(Failure::bad_input, fmt::format("b has {} numbers and x has {}, but {} systems of order {} need {}",
                                                b.size(), x.size(), systems, n, systems * n));
  }
  accuracy_ = {};
  if (systems == 0) return 0;
  return guarded([&] {
    const bool overlap =
        std::less()(b.data(), x.data() + x.size()) && std::less<const T*>()(x.data(), b.data() + b.size());
    const Data<T> sides = overlap ? arrays_.copy_of(b) : arrays_.lend(b);
    const double tolerance = options_.tolerance.value_or(default_tolerance<T>);
    std::vector<kernels::lockstep::Verdict> verdicts(systems);
    if (lockstep_) {
      const auto found = lockstep_->solve(sides, arrays_.lend_to_fill(x), operation != Operation::plain,
                                          operation == Operation::adjoint, std::min(refinement_target<T>, tolerance));
      std::ranges::copy(runtime::acquire(found).span(), verdicts.begin());
    }
    for (Offset system = 0; system < systems; ++system) {
      const auto [error, amplification, steps] = verdicts[system];
      if (!outcomes_[system].alone) {
        // An x that is nearly a null vector has a small error, and only better factors can tell what it is worth.
        if (error <= tolerance && !(amplification > half_the_digits<T>)) {
          note_error(system, error, steps);
          continue;
        }
        factor_alone(system, nullptr, [&] { return lockstep_->values_of(system); });
      }
      const Data<T> own_b = arrays_.part_of(sides, system * n, n);
      solve_alone(system, runtime::acquire(own_b).span(), x.subspan(system * n, n), operation);
    }
    return failures();
  });
}

template <class T>
void CheckedBatch<T>::solve_alone(Offset system, std::span<const T> b, std::span<T> x, Operation operation) {
  const auto& [solver, refusal] = loners_[system];
  Outcome& outcome = outcomes_[system] = {.alone = true};
  arrays_.change(x, [&, &solver = solver, &refusal = refusal](std::span<T> own_x) {
    try {
      if (refusal) throw Error(*refusal);
      const Accuracy found = solver->solve(b, own_x, {operation});
      note_error(system, found.componentwise_error, found.refinement_steps);
      outcome.nearly_singular = found.nearly_singular;
      accuracy_.nearly_singular = accuracy_.nearly_singular || found.nearly_singular;
    } catch (const Error& error) {
      if (!concerns_one_system(error)) throw;
      const bool has_best = !refusal && error.failure() == Failure::inaccurate;
      outcome = {error.failure(), error.what(), true, has_best ? solver->accuracy().componentwise_error : HUGE_VAL};
      if (!has_best) std::ranges::fill(own_x, T(1) * std::numeric_limits<Real<T>>::quiet_NaN());
    }
  });
}

template <class T>
void CheckedBatch<T>::note_error(Offset system, double error, int steps) {
  outcomes_[system].componentwise_error = error;
  accuracy_.componentwise_error = std::max(accuracy_.componentwise_error, error);
  accuracy_.refinement_steps = std::max(accuracy_.refinement_steps, steps);
}

template <class T>
Offset CheckedBatch<T>::failures() const {
  return std::ranges::count_if(outcomes_, [](const Outcome& outcome) { return outcome.failure.has_value(); });
}

#define SLUICE_INSTANTIATE(T) template class CheckedBatch<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
