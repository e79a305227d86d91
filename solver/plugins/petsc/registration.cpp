// What PETSc runs when it loads the plug-in.
#include <dlfcn.h>

#include "calls.hpp"
#include "factor_matrix.hpp"

namespace sluice::petsc {
namespace {

using Raise = decltype(&PetscError);

/// The `PetscError` of the PETSc that the code at this address is part of, or was linked with.
Raise petsc_error_near(void* address) {
  Dl_info library{};
  void* const handle = dladdr(address, &library) != 0 ? dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (handle == nullptr) return PetscError;
  const auto found = reinterpret_cast<Raise>(dlsym(handle, "PetscError"));
  dlclose(handle);
  return found != nullptr ? found : PetscError;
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
  // Another build of PETSc has other structs. The error is raised in the caller's, since only that one is running.
  const Raise callers = petsc_error_near(__builtin_return_address(0));
  if (callers != petsc_error_near(reinterpret_cast<void*>(&petsc_error_near)) || !has_the_same_numbers()) {
    return callers(PETSC_COMM_SELF, __LINE__, PETSC_FUNCTION_NAME, __FILE__, PETSC_ERR_LIB, PETSC_ERROR_INITIAL,
                   "sluice: the plug-in was built for another PETSc, version %d.%d with %s scalars",
                   PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR,
                   sizeof(PetscScalar) == sizeof(PetscReal) ? "real" : "complex");
  }
  // If sluice's were the first call to register, its entry would replace those of all other solvers.
  PetscCall(MatInitializePackage());
  for (const MatType type : {MATSEQAIJ, MATMPIAIJ, MATSEQBAIJ, MATMPIBAIJ, MATSEQSBAIJ, MATMPISBAIJ, MATNEST}) {
    for (const MatFactorType kind : {MAT_FACTOR_LU, MAT_FACTOR_CHOLESKY})
      PetscCall(MatSolverTypeRegister(solver_type, type, kind, make_factor_matrix));
  }
  return success;
}

}  // namespace sluice::petsc
