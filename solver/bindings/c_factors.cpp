// The C interface to all that is done with factors besides a checked solve.
#include <cstring>

#include "c_handle.hpp"

using namespace sluice::bindings;

namespace {

/// The last column ends with its last row.
template <class Void>
Scalars<Void> strided(const sluice_solver* handle, int64_t columns, Void* numbers, int64_t stride) {
  const auto order = static_cast<int64_t>(handle->order);
  const Scalars<Void> packed = vectors(handle, columns, numbers);
  require(stride == 0 || stride >= order, "a leading dimension is less than the order");
  require(stride <= std::numeric_limits<int64_t>::max() / 32 / std::max<int64_t>(columns, 1),
          "a leading dimension is too large");
  return stride == 0 || packed.size == 0 ? packed : Scalars<Void>{numbers, std::size_t(stride * (columns - 1) + order)};
}

template <class Void>
Scalars<Void> kept_vectors(const sluice_solver* handle, int64_t columns, Void* numbers) {
  const std::size_t size = handle->keep.value().size() * columns;
  return {given(numbers, size), size};
}

const UntypedTriangles& extracted(const sluice_solver* handle) {
  require(handle->extracted.has_value(), "nothing has been extracted: call sluice_extract");
  return handle->extracted.value();
}

template <class Integer>
void copy_from_base(const sluice_solver* handle, const std::vector<Integer>& numbers, Integer* to) {
  std::ranges::transform(numbers, given(to, numbers.size()), [&](Integer k) { return k + handle->options.index_base; });
}

void copy_scalars(const OwnedScalars& numbers, void* to) {
  if (numbers.size > 0) std::memcpy(given(to), numbers.data, numbers.bytes);
}

}  // namespace

int sluice_solve_with(sluice_solver* solver, int operation, int64_t columns, const void* b, int64_t b_stride, void* x,
                      int64_t x_stride, double tolerance, int most_steps) {
  return attempt(solver, [&] {
    sluice::SolveOptions options{operation_of(operation), {}, {}, b_stride, x_stride};
    if (tolerance != 0) options.tolerance = tolerance;
    if (most_steps >= 0) options.most_steps = most_steps;
    analyzed(solver).solve(strided(solver, columns, b, b_stride), strided(solver, columns, x, x_stride), options);
  });
}

int sluice_apply(sluice_solver* solver, int operation, int64_t columns, const void* b, int64_t b_stride, void* x,
                 int64_t x_stride) {
  return attempt(solver, [&] {
    analyzed(solver).apply(strided(solver, columns, b, b_stride), strided(solver, columns, x, x_stride),
                           {operation_of(operation), {}, {}, b_stride, x_stride});
  });
}

int sluice_solve_rows(sluice_solver* solver, int operation, int64_t columns, const int64_t* starts, const int64_t* rows,
                      const void* values, int64_t count, const int64_t* wanted, void* x) {
  return attempt(solver, [&] {
    UntypedSolver& own = analyzed(solver);
    require(columns >= 0 && columns <= std::numeric_limits<int>::max(), "the number of columns is out of range");
    const std::vector<int64_t> own_starts = numbers_from_zero(solver, columns + 1, starts);
    const std::vector<int64_t> own_rows = numbers_from_zero(solver, own_starts.back(), rows);
    const std::vector<int64_t> own_wanted = numbers_from_zero(solver, count, wanted);
    const std::size_t size = own_wanted.size() * columns;
    own.solve_rows(own_starts, own_rows, {given(values, own_rows.size()), own_rows.size()}, own_wanted,
                   {given(x, size), size}, {operation_of(operation)});
  });
}

int sluice_solve_half(sluice_solver* solver, int operation, int64_t columns, const void* b, void* x) {
  return attempt(solver, [&] {
    analyzed(solver).solve_half(vectors(solver, columns, b), vectors(solver, columns, x), operation_of(operation));
  });
}

int sluice_extract(sluice_solver* solver, int extraction, int64_t entries[2]) {
  return attempt(solver, [&] {
    UntypedSolver& own = analyzed(solver);
    given(entries);
    require(extraction >= SLUICE_L_AND_U && extraction <= SLUICE_SELECTED_INVERSE, "the extraction is unknown");
    solver->extracted.reset();
    const UntypedTriangles& found = solver->extracted.emplace(
        extraction == SLUICE_L_AND_U           ? own.triangles()
        : extraction == SLUICE_CHOLESKY_FACTOR ? own.cholesky()
                                               : UntypedTriangles{own.selected_inverse(), {}, {}, {}});
    entries[0] = std::ssize(found.lower.rows);
    entries[1] = std::ssize(found.upper.rows);
  });
}

int sluice_get_extracted(sluice_solver* solver, int matrix, int64_t* starts, int32_t* rows, void* values) {
  return attempt(solver, [&] {
    const UntypedTriangles& found = extracted(solver);
    require(matrix == 0 || (matrix == 1 && found.upper.starts.size() == found.lower.starts.size()),
            "no such matrix has been extracted");
    const UntypedMatrix& chosen = matrix == 0 ? found.lower : found.upper;
    copy_from_base(solver, chosen.starts, starts);
    copy_from_base(solver, chosen.rows, rows);
    copy_scalars(chosen.values, values);
  });
}

int sluice_get_places(sluice_solver* solver, int32_t* row_places, int32_t* col_places) {
  return attempt(solver, [&] {
    const UntypedTriangles& found = extracted(solver);
    require(found.row_places.size() + 1 == found.lower.starts.size(), "no factors have been extracted");
    copy_from_base(solver, found.row_places, row_places);
    copy_from_base(solver, found.col_places, col_places);
  });
}

int sluice_rank(sluice_solver* solver, int64_t* rank) {
  return attempt(solver, [&] { *given(rank) = analyzed(solver).rank(); });
}

int sluice_null_space(sluice_solver* solver, int operation, void* basis) {
  return attempt(solver, [&] { copy_scalars(analyzed(solver).null_space(operation_of(operation)), basis); });
}

int sluice_save(sluice_solver* solver, const char* path) {
  return attempt(solver, [&] { analyzed(solver).save(std::string(given(path))); });
}

int sluice_load(sluice_solver* solver, const char* path) {
  return attempt(solver, [&] {
    solver->batch.reset();
    if (!solver->solver && !solver->keep) solver->solver = UntypedSolver::make(solver->scalar, solver->options);
    analyzed(solver).load(std::string(given(path)));
    solver->order = solver->solver->statistics().order;
    solver->entries = solver->solver->statistics().entries;
  });
}

int sluice_schur(sluice_solver* solver, void* matrix) {
  return attempt(solver, [&] { analyzed_schur(solver).copy_matrix(kept_vectors(solver, 1, matrix).data); });
}

int sluice_condense(sluice_solver* solver, int64_t columns, const void* b, void* g) {
  return attempt(
      solver, [&] { analyzed_schur(solver).condense(vectors(solver, columns, b), kept_vectors(solver, columns, g)); });
}

int sluice_expand(sluice_solver* solver, int64_t columns, const void* b, const void* kept_x, void* x) {
  return attempt(solver, [&] {
    analyzed_schur(solver).expand(vectors(solver, columns, b), kept_vectors(solver, columns, kept_x),
                                  vectors(solver, columns, x));
  });
}
