// The C functions for many systems with one pattern.
#include "c_handle.hpp"

using namespace sluice::bindings;

namespace {

UntypedBatch& analyzed_batch(const sluice_solver* handle) {
  require(handle->batch != nullptr, "there is no batch: call sluice_batch_analyze");
  return *handle->batch;
}

template <class I>
int analyze_batch(sluice_solver* handle, int layout, int64_t order, int64_t entries, const I* outer, const I* inner) {
  return attempt(handle, [&] {
    require(!handle->keep, "a solver with kept unknowns is for a Schur complement only");
    const CallersPattern<I> given(handle, layout, order, entries, outer, inner);
    handle->solver.reset();
    if (!handle->batch) handle->batch = UntypedBatch::make(handle->scalar, handle->options);
    handle->order = order;
    handle->entries = entries;
    handle->batch->analyze(given.pattern);
  });
}

/// Throws the failure of the first system that has one.
void report_failures(const sluice_solver* handle, std::int64_t failures) {
  if (failures == 0) return;
  const std::span<const sluice::Outcome> outcomes = handle->batch->outcomes();
  const auto first =
      std::ranges::find_if(outcomes, [](const sluice::Outcome& each) { return each.failure.has_value(); });
  throw sluice::Error(first->failure.value(),
                      std::to_string(failures) + " of " + std::to_string(outcomes.size()) + " systems failed; system " +
                          std::to_string(first - outcomes.begin() + handle->options.index_base) + ": " +
                          first->message);
}

}  // namespace

int sluice_batch_analyze(sluice_solver* solver, int layout, int64_t order, int64_t entries, const int32_t* outer,
                         const int32_t* inner) {
  return analyze_batch(solver, layout, order, entries, outer, inner);
}

int sluice_batch_analyze_64(sluice_solver* solver, int layout, int64_t order, int64_t entries, const int64_t* outer,
                            const int64_t* inner) {
  return analyze_batch(solver, layout, order, entries, outer, inner);
}

int sluice_batch_factor(sluice_solver* solver, int64_t systems, const void* values) {
  return attempt(solver, [&] {
    UntypedBatch& batch = analyzed_batch(solver);
    require(systems >= 0 && systems <= std::numeric_limits<int>::max(), "the number of systems is out of range");
    const std::size_t size = systems * solver->entries;
    report_failures(solver, batch.factor({given(values, size), size}));
  });
}

int sluice_batch_solve(sluice_solver* solver, int operation, const void* b, void* x) {
  return attempt(solver, [&] {
    UntypedBatch& batch = analyzed_batch(solver);
    const auto systems = std::ssize(batch.outcomes());
    report_failures(solver,
                    batch.solve(vectors(solver, systems, b), vectors(solver, systems, x), operation_of(operation)));
  });
}

int sluice_batch_outcomes(sluice_solver* solver, int* statuses, int* nearly_singular) {
  return attempt(solver, [&] {
    const std::span<const sluice::Outcome> outcomes = analyzed_batch(solver).outcomes();
    given(statuses, outcomes.size());
    given(nearly_singular, outcomes.size());
    for (const sluice::Outcome& outcome : outcomes) {
      *statuses++ = outcome.failure ? status_of(*outcome.failure) : SLUICE_OK;
      *nearly_singular++ = outcome.nearly_singular ? 1 : 0;
    }
  });
}
