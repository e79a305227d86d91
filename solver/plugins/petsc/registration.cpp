// What PETSc runs when it loads the plug-in.
#include <dlfcn.h>

#include "calls.hpp"
#include "factor_matrix.hpp"

namespace sluice::petsc {
namespace {

/// Another build of PETSc has other structs and scalars. In a program that runs one, the plug-in's calls go either to
/// that library and not to the one it was linked with, or to a second PETSc that nobody has initialized.
bool runs_in_its_own_petsc() {
  Dl_info plugin{};
  dladdr(reinterpret_cast<void*>(&runs_in_its_own_petsc), &plugin);
  void* const handle = dlopen(plugin.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return false;
  const bool same = dlsym(handle, "MatSolverTypeGet") == reinterpret_cast<void*>(&MatSolverTypeGet);
  dlclose(handle);
  return same && PETSC_COMM_WORLD != MPI_COMM_NULL;
}

/// Builds for other scalars or indices may have the same file name, and then pass for the plug-in's own.
bool has_the_same_numbers() {
  PetscDataType scalar = PETSC_DATATYPE_UNKNOWN;
  PetscBool found = PETSC_FALSE;
  std::size_t index_bytes = 0;
  return PetscDataTypeFromString("scalar", &scalar, &found) == success && scalar == PETSC_SCALAR &&
         PetscDataTypeGetSize(PETSC_INT, &index_bytes) == success && index_bytes == sizeof(PetscInt);
}

}  // namespace

/// PETSc derives this name from that of the file.
extern "C" PetscErrorCode PetscDLLibraryRegister_sluice_petsc() {  // NOLINT(readability-identifier-naming)
  PetscCheck(runs_in_its_own_petsc() && has_the_same_numbers(), PETSC_COMM_SELF, PETSC_ERR_LIB,
             "sluice: the plug-in was built for another PETSc, version %d.%d with %s scalars", PETSC_VERSION_MAJOR,
             PETSC_VERSION_MINOR, sizeof(PetscScalar) == sizeof(PetscReal) ? "real" : "complex");
  // If sluice's were the first call to register, its entry would replace those of all other solvers.
  PetscCall(MatInitializePackage());
  for (const MatType type : {MATSEQAIJ, MATMPIAIJ, MATSEQBAIJ, MATMPIBAIJ, MATSEQSBAIJ, MATMPISBAIJ, MATNEST}) {
    for (const MatFactorType kind : {MAT_FACTOR_LU, MAT_FACTOR_CHOLESKY})
      PetscCall(MatSolverTypeRegister(solver_type, type, kind, make_factor_matrix));
  }
  return success;
}

}  // namespace sluice::petsc
