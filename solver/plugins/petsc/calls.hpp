// Where PETSc's error codes meet exceptions.
#pragma once

#include <petscsys.h>

#include <new>

#include "sluice/error.hpp"

namespace sluice::petsc {

/// PETSc names this code only from version 3.19 on.
constexpr auto success = static_cast<PetscErrorCode>(0);

inline PetscErrorCode code_for(Failure failure) {
  switch (failure) {
    case Failure::bad_input: return PETSC_ERR_ARG_WRONG;
    case Failure::singular: return PETSC_ERR_MAT_LU_ZRPVT;
    case Failure::indefinite: return PETSC_ERR_MAT_CH_ZRPVT;
    case Failure::inaccurate: return PETSC_ERR_NOT_CONVERGED;
    case Failure::out_of_memory: return PETSC_ERR_MEM;
    default: return PETSC_ERR_LIB;
  }
}

/// `Guarded<function>::call` is `function` for PETSc to call: what that throws becomes an error of PETSc's.
template <auto function>
struct Guarded;

template <class... Arguments, PetscErrorCode (*function)(Arguments...)>
struct Guarded<function> {
  static PetscErrorCode call(Arguments... arguments) noexcept {
    try {
      return function(arguments...);
    } catch (const Error& error) {
      SETERRQ(PETSC_COMM_SELF, code_for(error.failure()), "sluice: %s", error.what());
    } catch (const std::bad_alloc&) {
      SETERRQ(PETSC_COMM_SELF, PETSC_ERR_MEM, "sluice: out of memory");
    } catch (const std::exception& error) {
      SETERRQ(PETSC_COMM_SELF, PETSC_ERR_LIB, "sluice: %s", error.what());
    }
  }
};

inline MPI_Comm communicator_of(void* object) { return PetscObjectComm(static_cast<PetscObject>(object)); }

/// Sets `holds` on all ranks if it is set on any.
inline PetscErrorCode agree(MPI_Comm communicator, bool& holds) {
  int any = holds ? 1 : 0;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_LOR, communicator));
  holds = any != 0;
  return success;
}

}  // namespace sluice::petsc
