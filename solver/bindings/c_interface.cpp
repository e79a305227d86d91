#include <algorithm>
#include <array>
#include <cstdio>
#include <limits>

#include "sluice/sluice.h"
#include "untyped_solver.hpp"

using sluice::Error;
using sluice::Failure;
using sluice::Options;
using sluice::bindings::Scalar;
using sluice::bindings::UntypedSolver;

struct sluice_solver {  // NOLINT(readability-identifier-naming)
  Scalar scalar = Scalar::real64;
  Options options;
  std::unique_ptr<UntypedSolver> solver;  ///< Made from the options by the first analysis.
  std::size_t order = 0, entries = 0;
  std::array<char, 1024> message = {};  ///< Of fixed size, so that reporting a failure cannot fail.
};

namespace {

void require(bool holds, const char* rule) {
  if (!holds) throw Error(Failure::bad_input, rule);
}

template <class T>
T* given(T* pointer, std::size_t size = 1) {
  require(pointer != nullptr || size == 0, "a pointer is null");
  return pointer;
}

int status_of(Failure failure) {
  switch (failure) {
    case Failure::bad_input: return SLUICE_BAD_INPUT;
    case Failure::singular: return SLUICE_SINGULAR;
    case Failure::inaccurate: return SLUICE_INACCURATE;
    case Failure::out_of_memory: return SLUICE_OUT_OF_MEMORY;
    case Failure::cancelled: return SLUICE_CANCELLED;
    case Failure::indefinite: return SLUICE_INDEFINITE;
    case Failure::device: break;
  }
  return SLUICE_SYSTEM_FAILURE;
}

/// Runs `work`, and turns whatever it throws into a status and a message.
template <class Work>
int attempt(sluice_solver* handle, Work work) {
  if (handle == nullptr) return SLUICE_BAD_INPUT;
  const auto answer = [&](int status, const char* message) {
    std::snprintf(handle->message.data(), handle->message.size(), "%s", message);
    return status;
  };
  try {
    work();
    return answer(SLUICE_OK, "");
  } catch (const Error& error) {
    return answer(status_of(error.failure()), error.what());
  } catch (const std::bad_alloc&) {
    return answer(SLUICE_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const std::exception& error) {
    return answer(SLUICE_SYSTEM_FAILURE, error.what());
  } catch (...) {
    return answer(SLUICE_SYSTEM_FAILURE, "the progress callback threw an exception");
  }
}

template <class Change>
int change_options(sluice_solver* handle, Change change) {
  return attempt(handle, [&] {
    change(handle->options);
    handle->solver.reset();
  });
}

UntypedSolver& analyzed(const sluice_solver* handle) {
  require(handle->solver != nullptr, "no matrix has been analyzed since the options were set: call sluice_analyze");
  return *handle->solver;
}

sluice::Operation operation_of(int operation) {
  require(operation >= SLUICE_PLAIN && operation <= SLUICE_ADJOINT, "the operation is unknown");
  return static_cast<sluice::Operation>(operation);
}

template <class Void>
sluice::bindings::Scalars<Void> vectors(const sluice_solver* handle, int64_t columns, Void* numbers) {
  require(columns >= 0 && columns <= std::numeric_limits<int>::max(), "the number of columns is out of range");
  const std::size_t size = handle->order * columns;
  return {given(numbers, size), size};
}

/// The caller's indices, or a copy of them in `shifted` if they count from 1.
template <class I>
sluice::Indices from_zero(const I* indices, std::size_t size, int base, std::vector<I>& shifted) {
  if (base == 0) return {given(indices, size), size};
  shifted.assign(given(indices, size), indices + size);
  for (I& index : shifted) index -= index > std::numeric_limits<I>::min() ? 1 : 0;
  return shifted;
}

template <class I>
int analyze(sluice_solver* handle, int layout, int64_t order, int64_t entries, const I* outer, const I* inner,
            const void* values) {
  return attempt(handle, [&] {
    require(layout >= SLUICE_CSR && layout % SLUICE_SYMMETRIC <= SLUICE_TRIPLETS &&
                layout <= SLUICE_HERMITIAN + int{SLUICE_TRIPLETS},
            "the layout is unknown");
    const auto symmetry = static_cast<sluice::Pattern::Symmetry>(layout / SLUICE_SYMMETRIC);
    layout %= SLUICE_SYMMETRIC;
    require(order >= 0 && entries >= 0, "the order and the number of entries cannot be negative");
    const std::size_t outer_size = layout == SLUICE_TRIPLETS ? entries : std::size_t{1} + order;
    const int base = handle->options.index_base;
    std::vector<I> shifted_outer, shifted_inner;
    const sluice::Pattern pattern = {static_cast<sluice::Pattern::Layout>(layout), order,
                                     from_zero(outer, outer_size, base, shifted_outer),
                                     from_zero(inner, entries, base, shifted_inner), symmetry};
    given(values, entries);
    if (!handle->solver) handle->solver = UntypedSolver::make(handle->scalar, handle->options);
    handle->order = order;
    handle->entries = entries;
    handle->solver->analyze(pattern, {values, handle->entries});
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

int sluice_factor(sluice_solver* solver, const void* values) {
  return attempt(solver, [&] { analyzed(solver).factor({given(values, solver->entries), solver->entries}); });
}

int sluice_refactor(sluice_solver* solver, const void* values) {
  return attempt(solver, [&] { analyzed(solver).refactor({given(values, solver->entries), solver->entries}); });
}

int sluice_solve(sluice_solver* solver, int operation, int64_t columns, const void* b, void* x) {
  return attempt(solver, [&] {
    analyzed(solver).solve(vectors(solver, columns, b), vectors(solver, columns, x), operation_of(operation));
  });
}

int sluice_get(sluice_solver* solver, const char* name, double* value) {
  return attempt(solver, [&] {
    for (const auto& [key, figure] : analyzed(solver).figures()) {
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
