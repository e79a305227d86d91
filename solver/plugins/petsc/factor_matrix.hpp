// The matrix of factors that PETSc works with.
#pragma once

#include <petscmat.h>

namespace sluice::petsc {

constexpr const char* solver_type = "sluice";

/// What `MatGetFactor` calls.
PetscErrorCode make_factor_matrix(Mat matrix, MatFactorType type, Mat* factors);

}  // namespace sluice::petsc
