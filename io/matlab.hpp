// MAT-files of level 5 and 7.3, as MATLAB, Octave and scipy.io.savemat write them.
#pragma once

#include "sluice/io/read.hpp"

namespace sluice::io {

/// The matrix is the variable A, or else the only square one; its right-hand side is the variable b or rhs. They may
/// also be fields of a struct, such as SuiteSparse's Problem. A file with one variable gives that.
MatrixFile read_matlab(std::string_view bytes, const std::string& name);

}  // namespace sluice::io
