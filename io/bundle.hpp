#pragma once

#include "archive.hpp"
#include "sluice/io/read.hpp"

namespace sluice::io {

/// Finds the matrix among an archive's files, and its right-hand sides. The SuiteSparse collection packs NAME/NAME.mtx
/// with NAME/NAME_b.mtx and other NAME_*.mtx, in any order. `read_member` parses one file.
MatrixFile read_bundle(Archive& archive, const std::function<MatrixFile(Stream)>& read_member);

}  // namespace sluice::io
