#include <utility>

#include "c_handle.hpp"

using namespace sluice::bindings;
using sluice::Error;
using sluice::Failure;
using sluice::Options;

namespace {

template <class Change>
int change_options(sluice_solver* handle, Change change) {
  return attempt(handle, [&] {
    change(handle->options);
    handle->solver.reset();
    handle->schur.reset();
    handle->batch.reset();
  });
}

/// A pattern that is refused leaves the solver with its last one, and the handle with that one's sizes.
void refactor_pattern(sluice_solver* handle, const sluice::Pattern& pattern, const void* values) {
  UntypedSolver& solver = analyzed(handle);
  const auto note_sizes = [&] {
    handle->order = pattern.order;
    handle->entries = pattern.inner.size();
  };
  try {
    solver.refactor(pattern, {values, pattern.inner.size()});
  } catch (const Error& error) {
    if (error.failure() != Failure::bad_input) note_sizes();
    throw;
  }
  note_sizes();
}

/// With `refactors`, it is `sluice_refactor_pattern`.
template <class I>
int analyze(sluice_solver* handle, int layout, int64_t order, int64_t entries, const I* outer, const I* inner,
            const void* values, bool refactors = false) {
  return attempt(handle, [&] {
    const CallersPattern<I> callers(handle, layout, order, entries, outer, inner);
    const sluice::Pattern& pattern = callers.pattern;
    given(values, entries);
    if (refactors) return refactor_pattern(handle, pattern, values);
    handle->batch.reset();
    if (std::exchange(handle->is_on_ranks, false)) handle->solver.reset();
    if (handle->keep && !handle->schur) handle->schur = UntypedSchur::make(handle->scalar, handle->options);
    if (!handle->keep && !handle->solver) handle->solver = UntypedSolver::make(handle->scalar, handle->options);
    handle->order = order;
    handle->entries = entries;
    handle->keep ? handle->schur->analyze(pattern, {values, handle->entries}, *handle->keep)
                 : handle->solver->analyze(pattern, {values, handle->entries});
  });
}

int factor(sluice_solver* handle, const void* values, bool reuse_pivots) {
  return attempt(handle, [&] {
    const Scalars<const void> all{given(values, handle->entries), handle->entries};
    if (handle->keep) return analyzed_schur(handle).factor(all);
    reuse_pivots ? analyzed(handle).refactor(all) : analyzed(handle).factor(all);
  });
}

}  // namespace

const char* sluice_version() { return SLUICE_VERSION; }

int sluice_create(int scalar, int index_base, sluice_solver** solver) {
  if (solver == nullptr) return SLUICE_BAD_INPUT;
  *solver = nullptr;
  if (scalar < SLUICE_FLOAT || scalar > SLUICE_COMPLEX_DOUBLE || index_base < 0 || index_base > 1) {
    return SLUICE_BAD_INPUT;
  }
  *solver = new (std::nothrow) sluice_solver;
  if (*solver == nullptr) return SLUICE_OUT_OF_MEMORY;
  (*solver)->scalar = static_cast<Scalar>(scalar);
  (*solver)->options.index_base = index_base;
  return SLUICE_OK;
}

void sluice_destroy(sluice_solver* solver) { delete solver; }

const char* sluice_message(const sluice_solver* solver) {
  if (solver != nullptr) return solver->message.data();
  return "there is no solver: sluice_create needs one of the four scalar types, an index base of 0 or 1, and memory";
}

int sluice_set_option(sluice_solver* solver, const char* name, double value) {
  return change_options(solver, [&](Options& options) { sluice::bindings::set_option(options, given(name), value); });
}

int sluice_set_choice(sluice_solver* solver, const char* name, const char* choice) {
  return change_options(solver,
                        [&](Options& options) { sluice::bindings::set_choice(options, given(name), given(choice)); });
}

int sluice_set_permutation(sluice_solver* solver, int64_t order, const int64_t* columns) {
  return change_options(solver, [&](Options& options) {
    require(order >= 0, "the order cannot be negative");
    options.permutation.assign(given(columns, order), columns + order);
    for (int64_t& column : options.permutation) column = std::max<int64_t>(column, -1) - options.index_base;
    options.ordering = sluice::Ordering::given;
  });
}

int sluice_set_keep(sluice_solver* solver, int64_t count, const int64_t* unknowns) {
  return change_options(solver,
                        [&](Options& /*options*/) { solver->keep = numbers_from_zero(solver, count, unknowns); });
}

int sluice_set_progress(sluice_solver* solver, sluice_progress callback, void* context) {
  return change_options(solver, [&](Options& options) {
    options.progress = nullptr;
    if (callback == nullptr) return;
    options.progress = [=](const sluice::Progress& at) {
      return callback(at.flops_done, at.flops_total, context) == 0;
    };
  });
}

int sluice_analyze(sluice_solver* solver, int layout, int64_t order, int64_t entries, const int32_t* outer,
                   const int32_t* inner, const void* values) {
  return analyze(solver, layout, order, entries, outer, inner, values);
}

int sluice_analyze_64(sluice_solver* solver, int layout, int64_t order, int64_t entries, const int64_t* outer,
                      const int64_t* inner, const void* values) {
  return analyze(solver, layout, order, entries, outer, inner, values);
}

int sluice_factor(sluice_solver* solver, const void* values) { return factor(solver, values, false); }

int sluice_refactor(sluice_solver* solver, const void* values) { return factor(solver, values, true); }

int sluice_refactor_pattern(sluice_solver* solver, int layout, int64_t order, int64_t entries, const int32_t* outer,
                            const int32_t* inner, const void* values) {
  return analyze(solver, layout, order, entries, outer, inner, values, true);
}

int sluice_refactor_pattern_64(sluice_solver* solver, int layout, int64_t order, int64_t entries, const int64_t* outer,
                               const int64_t* inner, const void* values) {
  return analyze(solver, layout, order, entries, outer, inner, values, true);
}

int sluice_solve(sluice_solver* solver, int operation, int64_t columns, const void* b, void* x) {
  return attempt(solver, [&] {
    analyzed(solver).solve(vectors(solver, columns, b), vectors(solver, columns, x), {operation_of(operation)});
  });
}

int sluice_get(sluice_solver* solver, const char* name, double* value) {
  return attempt(solver, [&] {
    const Figures figures = solver->batch  ? solver->batch->figures()
                            : solver->keep ? analyzed_schur(solver).figures()
                                           : analyzed(solver).figures();
    for (const auto& [key, figure] : figures) {
      if (key != given(name)) continue;
      *given(value) = figure;
      return;
    }
    throw Error(Failure::bad_input, std::string("there is no figure named '") + name + "'");
  });
}

int sluice_condition_estimate(sluice_solver* solver, double* estimate) {
  return attempt(solver, [&] { *given(estimate) = analyzed(solver).condition_estimate(); });
}

int sluice_solution_condition(sluice_solver* solver, int operation, int64_t columns, const void* b, const void* x,
                              double* estimate) {
  return attempt(solver, [&] {
    *given(estimate) = analyzed(solver).solution_condition(vectors(solver, columns, b), vectors(solver, columns, x),
                                                           operation_of(operation));
  });
}

int sluice_forward_error_bound(sluice_solver* solver, const void* b, const void* x, double* bound) {
  return attempt(solver, [&] {
    *given(bound) = analyzed(solver).forward_error_bound(vectors(solver, 1, b), vectors(solver, 1, x));
  });
}

int sluice_determinant(sluice_solver* solver, double phase[2], double* log_magnitude) {
  return attempt(solver, [&] {
    const auto determinant = analyzed(solver).determinant();
    *given(log_magnitude) = determinant.log_magnitude;
    given(phase)[0] = determinant.phase.real();
    phase[1] = determinant.phase.imag();
  });
}

int sluice_get_form(sluice_solver* solver, int* form) {
  return attempt(solver, [&] { *given(form) = static_cast<int>(analyzed(solver).form()); });
}

int sluice_inertia(sluice_solver* solver, int64_t counts[3]) {
  return attempt(solver, [&] {
    const auto [positive, negative, zero] = analyzed(solver).inertia();
    std::ranges::copy(std::array{positive, negative, zero}, given(counts));
  });
}
