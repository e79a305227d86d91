// A PETSc matrix, as sluice takes it.
#pragma once

#include <petscmat.h>

#include <vector>

#include "sluice/pattern.hpp"

namespace sluice::petsc {

/// Where the entries of this rank's rows stand, in CSR.
struct RowPattern {
  PetscInt order = 0;
  Pattern::Symmetry symmetry = Pattern::Symmetry::general;
  std::vector<PetscInt> starts;
  std::vector<PetscInt> cols;

  bool operator==(const RowPattern&) const = default;
};

struct Rows {
  RowPattern pattern;
  std::vector<PetscScalar> values;
};

/// Copies this rank's rows. Of an SBAIJ matrix, and of any if `triangle` is set, it takes the upper triangle, which is
/// Hermitian if the matrix has that flag, and otherwise symmetric.
PetscErrorCode read_rows(Mat matrix, bool triangle, Rows& rows);

}  // namespace sluice::petsc
