// The C interface to the solver on an MPI communicator.
#include "c_handle.hpp"

using namespace sluice::bindings;

namespace {

template <class I>
int analyze_rows(sluice_solver* handle, int communicator, int layout, int64_t order, int64_t rows, int64_t entries,
                 const I* starts, const I* cols, const void* values) {
  return attempt(handle, [&] {
    require(!handle->keep, "a solver with kept unknowns is not supported across ranks");
    CallersPattern<I> own(handle, layout, rows, entries, starts, cols);
    require(own.pattern.layout == sluice::Pattern::Layout::csr, "the rows of a rank must be in CSR");
    given(values, entries);
    own.pattern.order = order;
    handle->batch.reset();
    handle->solver.reset();
    handle->solver = UntypedSolver::make(handle->scalar, handle->options, communicator);
    handle->is_on_ranks = true;
    handle->order = rows;
    handle->entries = entries;
    handle->solver->analyze(own.pattern, {values, handle->entries});
  });
}

}  // namespace

int sluice_analyze_rows(sluice_solver* solver, int communicator, int layout, int64_t order, int64_t rows,
                        int64_t entries, const int32_t* starts, const int32_t* cols, const void* values) {
  return analyze_rows(solver, communicator, layout, order, rows, entries, starts, cols, values);
}

int sluice_analyze_rows_64(sluice_solver* solver, int communicator, int layout, int64_t order, int64_t rows,
                           int64_t entries, const int64_t* starts, const int64_t* cols, const void* values) {
  return analyze_rows(solver, communicator, layout, order, rows, entries, starts, cols, values);
}
