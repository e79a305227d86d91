// A program that knows nothing of sluice, and starts MPI without threads. It makes the calls that petsc4py lacks.
#include <petscksp.h>

enum { order = 40, columns = 3, padding = 2 };

#define EXPECT(condition) PetscCheck(condition, PETSC_COMM_SELF, PETSC_ERR_PLIB, "not so: %s", #condition)

static PetscErrorCode make_matrix(Mat* a) {
  PetscInt first, end;
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, order, order, 3, NULL, 3, NULL, a));
  PetscCall(MatGetOwnershipRange(*a, &first, &end));
  for (PetscInt i = first; i < end; ++i) {
    const PetscInt cols[] = {(i + order - 1) % order, i, (i + 1) % order};
    const PetscScalar values[] = {-1, 5 + i, 2};
    PetscCall(MatSetValues(*a, 1, &i, 3, cols, values, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*a, MAT_FINAL_ASSEMBLY));
  return MatAssemblyEnd(*a, MAT_FINAL_ASSEMBLY);
}

// The columns of the solutions have gaps between them.
static PetscErrorCode solve_transposed(Mat a, Mat factors) {
  Mat exact, b, x;
  PetscInt rows;
  PetscReal error;
  PetscScalar storage[(order + padding) * columns] = {0};
  PetscCall(MatGetLocalSize(a, &rows, NULL));
  PetscCall(MatCreateDense(PETSC_COMM_WORLD, rows, PETSC_DECIDE, order, columns, NULL, &exact));
  PetscCall(MatSetRandom(exact, NULL));
  PetscCall(MatTransposeMatMult(a, exact, MAT_INITIAL_MATRIX, 2.0, &b));
  PetscCall(MatCreateDense(PETSC_COMM_WORLD, rows, PETSC_DECIDE, order, columns, storage, &x));
  PetscCall(MatDenseSetLDA(x, rows + padding));
  PetscCall(MatMatSolveTranspose(factors, b, x));
  PetscCall(MatAXPY(exact, -1, x, SAME_NONZERO_PATTERN));
  PetscCall(MatNorm(exact, NORM_FROBENIUS, &error));
  EXPECT(error < 1000 * PETSC_MACHINE_EPSILON && storage[rows] == 0);
  PetscCall(MatDestroy(&exact));
  PetscCall(MatDestroy(&b));
  return MatDestroy(&x);
}

static PetscErrorCode run(void) {
  Mat a, factors;
  PC pc;
  PCFailedReason reason;
  PetscCall(make_matrix(&a));
  PetscCall(PCCreate(PETSC_COMM_WORLD, &pc));
  PetscCall(PCSetOperators(pc, a, a));
  PetscCall(PCSetFromOptions(pc));
  PetscCall(PCSetUp(pc));
  PetscCall(PCView(pc, PETSC_VIEWER_STDOUT_WORLD));
  PetscCall(PCFactorGetMatrix(pc, &factors));
  PetscCall(solve_transposed(a, factors));

  PetscCall(MatZeroEntries(a));
  PetscCall(PCSetUp(pc));
  PetscCall(PCGetFailedReason(pc, &reason));
  EXPECT(reason == PC_FACTOR_NUMERIC_ZEROPIVOT);
  PetscCall(PCDestroy(&pc));
  return MatDestroy(&a);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  if (PetscInitialize(&argc, &argv, NULL, NULL) || run() || PetscFinalize()) MPI_Abort(MPI_COMM_WORLD, 1);
  return MPI_Finalize();
}
