// The binary files of PETSc's MatView and VecView.
#pragma once

#include "sluice/io/read.hpp"

namespace sluice::io {

/// Judges by the first bytes of a file.
bool is_petsc(std::string_view head);

/// Reads the first object. A vector that follows a matrix is its right-hand side.
MatrixFile read_petsc(std::string_view bytes, const std::string& name);

}  // namespace sluice::io
