#include "rows.hpp"

#include <algorithm>
#include <memory>

#include "calls.hpp"

namespace sluice::petsc {
namespace {

PetscErrorCode symmetry_of_triangle(Mat matrix, Pattern::Symmetry& symmetry) {
  PetscBool known = PETSC_FALSE;
  PetscBool hermitian = PETSC_FALSE;
  PetscCall(MatIsHermitianKnown(matrix, &known, &hermitian));
  symmetry = known && hermitian ? Pattern::Symmetry::hermitian : Pattern::Symmetry::symmetric;
  return success;
}

PetscErrorCode copy_rows(Mat matrix, Rows& rows) {
  RowPattern& pattern = rows.pattern;
  const bool whole = pattern.symmetry == Pattern::Symmetry::general;
  PetscInt first = 0;
  PetscInt end = 0;
  MatInfo info;
  PetscCall(MatGetOwnershipRange(matrix, &first, &end));
  PetscCall(MatGetInfo(matrix, MAT_LOCAL, &info));
  pattern.cols.reserve(static_cast<std::size_t>(info.nz_used));
  rows.values.reserve(static_cast<std::size_t>(info.nz_used));
  pattern.starts = {0};
  for (PetscInt row = first; row < end; ++row) {
    PetscInt size = 0;
    const PetscInt* cols = nullptr;
    const PetscScalar* values = nullptr;
    PetscCall(MatGetRow(matrix, row, &size, &cols, &values));
    const std::ptrdiff_t skipped = whole ? 0 : std::lower_bound(cols, cols + size, row) - cols;
    pattern.cols.insert(pattern.cols.end(), cols + skipped, cols + size);
    rows.values.insert(rows.values.end(), values + skipped, values + size);
    pattern.starts.push_back(static_cast<PetscInt>(pattern.cols.size()));
    PetscCall(MatRestoreRow(matrix, row, &size, &cols, &values));
  }
  return success;
}

}  // namespace

PetscErrorCode read_rows(Mat matrix, bool triangle, Rows& rows) {
  PetscBool nested = PETSC_FALSE;
  PetscBool stores_triangle = PETSC_FALSE;
  auto* const object = reinterpret_cast<PetscObject>(matrix);
  PetscCall(PetscObjectTypeCompare(object, MATNEST, &nested));
  PetscCall(PetscObjectTypeCompareAny(object, &stores_triangle, MATSEQSBAIJ, MATMPISBAIJ, ""));
  rows = {};
  PetscCall(MatGetSize(matrix, &rows.pattern.order, nullptr));
  if (triangle || stores_triangle) PetscCall(symmetry_of_triangle(matrix, rows.pattern.symmetry));

  if (nested) {
    Mat flat = nullptr;
    PetscCall(MatConvert(matrix, MATAIJ, MAT_INITIAL_MATRIX, &flat));
    const std::unique_ptr<Mat, decltype(&MatDestroy)> owner(&flat, MatDestroy);
    return copy_rows(flat, rows);
  }
  if (stores_triangle) PetscCall(MatGetRowUpperTriangular(matrix));
  PetscCall(copy_rows(matrix, rows));
  if (stores_triangle) PetscCall(MatRestoreRowUpperTriangular(matrix));
  return success;
}

}  // namespace sluice::petsc
