#include "factor_matrix.hpp"

#include <petsc/private/matimpl.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "calls.hpp"
#include "engine.hpp"

namespace sluice::petsc {
namespace {

Engine& engine_of(Mat factors) {
  if (factors->data == nullptr) throw Error(Failure::bad_input, "the symbolic factorization must come first");
  return *static_cast<Engine*>(factors->data);
}

PetscErrorCode drop_engine(Mat factors) {
  delete static_cast<Engine*>(std::exchange(factors->data, nullptr));
  return success;
}

PetscErrorCode find_non_finite(Mat factors, std::span<const PetscScalar> numbers, bool& found) {
  found = std::ranges::any_of(numbers, [](PetscScalar number) { return PetscIsInfOrNanScalar(number); });
  return agree(communicator_of(factors), found);
}

/// The symbolic phase only reads the options, because sluice's analysis needs the values.
template <class... Unused>
PetscErrorCode start(Mat factors, Mat /*matrix*/, Unused...) {
  Settings settings;
  PetscCall(read_settings(factors, settings));
  PetscCall(drop_engine(factors));
  factors->data = new Engine(communicator_of(factors), settings);
  return success;
}

/// Values that are not finite count as a zero pivot, as in PETSc's own LU. It is the only failure after which a PC
/// tries the next values.
PetscErrorCode note_failure(Mat factors, const Error& error, std::span<const PetscScalar> values) {
  bool zero_pivot = error.failure() == Failure::singular || error.failure() == Failure::indefinite;
  if (error.failure() == Failure::bad_input) PetscCall(find_non_finite(factors, values, zero_pivot));
  if (!zero_pivot && error.failure() != Failure::out_of_memory) throw error;
  factors->factorerrortype = zero_pivot ? MAT_FACTOR_NUMERIC_ZEROPIVOT : MAT_FACTOR_OUTMEMORY;
  PetscCall(PetscInfo(factors, "sluice: %s\n", error.what()));
  return success;
}

PetscErrorCode factor(Mat factors, Mat matrix, const MatFactorInfo* /*info*/) {
  Engine& engine = engine_of(factors);
  Rows rows;
  PetscCall(read_rows(matrix, factors->factortype == MAT_FACTOR_CHOLESKY, rows));
  bool is_new = !engine.has_analyzed(rows.pattern);
  PetscCall(agree(communicator_of(factors), is_new));
  factors->assembled = PETSC_TRUE;
  factors->factorerrortype = MAT_FACTOR_NOERROR;
  try {
    if (is_new) engine.analyze(std::move(rows.pattern), rows.values);
    rows.pattern = {};
    engine.factor(rows.values);
  } catch (const Error& error) {
    if (matrix->erroriffailure) throw;
    PetscCall(note_failure(factors, error, rows.values));
  }
  return success;
}

/// Infinities are PETSc's sign of a solve without a result. Its line searches and time steppers recover from them.
PetscErrorCode solve_in_place(Mat factors, std::span<PetscScalar> x, Operation operation) {
  bool fails = factors->factorerrortype != MAT_FACTOR_NOERROR;
  if (!fails) PetscCall(find_non_finite(factors, x, fails));
  if (fails) {
    std::ranges::fill(x, std::numeric_limits<PetscReal>::infinity());
  } else {
    engine_of(factors).solve(x, operation);
  }
  return success;
}

template <Operation operation>
PetscErrorCode solve_vector(Mat factors, Vec b, Vec x) {
  PetscScalar* numbers = nullptr;
  PetscCall(VecCopy(b, x));
  PetscCall(VecGetArray(x, &numbers));
  const PetscErrorCode code = Guarded<solve_in_place>::call(factors, {numbers, numbers + factors->rmap->n}, operation);
  PetscCall(VecRestoreArray(x, &numbers));
  return code;
}

template <Operation operation>
PetscErrorCode solve_columns(Mat factors, Mat b, Mat x) {
  PetscBool dense = PETSC_FALSE;
  PetscCall(PetscObjectBaseTypeCompareAny(reinterpret_cast<PetscObject>(x), &dense, MATSEQDENSE, MATMPIDENSE, ""));
  PetscCheck(dense, communicator_of(factors), PETSC_ERR_ARG_WRONG, "sluice: the solutions need a dense matrix");
  const std::ptrdiff_t rows = factors->rmap->n;
  const std::ptrdiff_t columns = x->cmap->N;
  PetscCheck(b->rmap->n == rows && x->rmap->n == rows, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "sluice: the right-hand sides and the solutions must have the rows of the matrix on each rank");
  if (b != x) PetscCall(MatCopy(b, x, DIFFERENT_NONZERO_PATTERN));

  std::vector<PetscScalar> packed(rows * columns);
  PetscScalar* numbers = nullptr;
  PetscInt stride = 0;
  PetscCall(MatDenseGetLDA(x, &stride));
  PetscCall(MatDenseGetArray(x, &numbers));
  for (std::ptrdiff_t j = 0; j < columns; ++j) std::copy_n(numbers + j * stride, rows, packed.data() + j * rows);
  const PetscErrorCode code = Guarded<solve_in_place>::call(factors, packed, operation);
  for (std::ptrdiff_t j = 0; j < columns; ++j) std::copy_n(packed.data() + j * rows, rows, numbers + j * stride);
  PetscCall(MatDenseRestoreArray(x, &numbers));
  return code;
}

PetscErrorCode get_inertia(Mat factors, PetscInt* negative, PetscInt* zero, PetscInt* positive) {
  const Inertia inertia = engine_of(factors).inertia();
  if (negative != nullptr) *negative = static_cast<PetscInt>(inertia.negative);
  if (zero != nullptr) *zero = static_cast<PetscInt>(inertia.zero);
  if (positive != nullptr) *positive = static_cast<PetscInt>(inertia.positive);
  return success;
}

/// The counts are those of all ranks, whichever are asked for.
PetscErrorCode get_info(Mat factors, MatInfoType /*type*/, MatInfo* info) {
  *info = {};
  info->block_size = 1;
  if (factors->data == nullptr) return success;
  const Statistics& s = engine_of(factors).statistics();
  info->nz_used = info->nz_allocated = static_cast<PetscLogDouble>(s.factor_entries);
  info->fill_ratio_needed = s.entries > 0 ? info->nz_used / static_cast<PetscLogDouble>(s.entries) : 0;
  return success;
}

PetscErrorCode view(Mat factors, PetscViewer viewer) {
  PetscBool text = PETSC_FALSE;
  PetscCall(PetscObjectTypeCompare(reinterpret_cast<PetscObject>(viewer), PETSCVIEWERASCII, &text));
  if (!text || factors->data == nullptr) return success;
  const Engine& engine = engine_of(factors);
  const std::optional<Form> form = engine.form();
  if (!form) return PetscViewerASCIIPrintf(viewer, "sluice: no factors\n");
  const Statistics& s = engine.statistics();
  PetscCall(PetscViewerASCIIPrintf(
      viewer, "sluice: form %s, ordering %s, precision %s, threads %d, gpus %d, check %s\n", name_of(*form),
      s.ordering.c_str(), s.mixed_precision ? "mixed" : "full", s.threads, s.gpus, engine.checks() ? "on" : "off"));
  PetscCall(PetscViewerASCIIPrintf(viewer, "sluice: %.3e flops, %lld delayed pivots\n", s.factor_flops,
                                   static_cast<long long>(s.delayed_pivots)));
  if (!s.gpu_note.empty()) PetscCall(PetscViewerASCIIPrintf(viewer, "sluice: %s\n", s.gpu_note.c_str()));
  return success;
}

PetscErrorCode get_solver_type(Mat /*factors*/, MatSolverType* type) {
  *type = solver_type;
  return success;
}

constexpr const char* solver_type_method = "MatFactorGetSolverType_C";

PetscErrorCode destroy(Mat factors) {
  PetscCall(drop_engine(factors));
  return PetscObjectComposeFunction(reinterpret_cast<PetscObject>(factors), solver_type_method, nullptr);
}

void set_operations(_MatOps& operations) {
  operations.lufactorsymbolic = Guarded<start<IS, IS, const MatFactorInfo*>>::call;
  operations.choleskyfactorsymbolic = Guarded<start<IS, const MatFactorInfo*>>::call;
  operations.lufactornumeric = operations.choleskyfactornumeric = Guarded<factor>::call;
  operations.solve = solve_vector<Operation::plain>;
  operations.solvetranspose = solve_vector<Operation::transpose>;
  operations.matsolve = Guarded<solve_columns<Operation::plain>>::call;
  operations.matsolvetranspose = Guarded<solve_columns<Operation::transpose>>::call;
  operations.getinertia = Guarded<get_inertia>::call;
  operations.getinfo = get_info;
  operations.view = view;
  operations.destroy = destroy;
}

}  // namespace

PetscErrorCode make_factor_matrix(Mat matrix, MatFactorType type, Mat* factors) {
  PetscBool congruent = PETSC_FALSE;
  PetscCall(MatHasCongruentLayouts(matrix, &congruent));
  PetscCheck(congruent, communicator_of(matrix), PETSC_ERR_ARG_SIZ,
             "sluice: the matrix must be square, with its rows and its columns divided alike among the ranks");
  Mat made = nullptr;
  PetscCall(MatCreate(communicator_of(matrix), &made));
  auto* const object = reinterpret_cast<PetscObject>(made);
  PetscCall(MatSetSizes(made, matrix->rmap->n, matrix->cmap->n, matrix->rmap->N, matrix->cmap->N));
  PetscCall(PetscObjectChangeTypeName(object, solver_type));
  PetscCall(MatSetUp(made));
  set_operations(*made->ops);
  made->factortype = type;
  made->trivialsymbolic = PETSC_TRUE;
  PetscCall(PetscFree(made->solvertype));
  PetscCall(PetscStrallocpy(solver_type, &made->solvertype));
  PetscCall(PetscObjectComposeFunction(object, solver_type_method, get_solver_type));
  *factors = made;
  return success;
}

}  // namespace sluice::petsc
