#pragma once

#include "archive.hpp"
#include "sluice/io/read.hpp"

namespace sluice::io {

/// Parses one file of an archive. With `vectors`, it may be plain columns.
using MemberReader = std::function<MatrixFile(Stream member, bool vectors)>;

/// Finds the matrix among an archive's files, and its right-hand sides. The SuiteSparse collection packs NAME/NAME.mtx
/// with NAME/NAME_b.mtx and other NAME_*.mtx, in any order.
MatrixFile read_bundle(Archive& archive, bool wants_vectors, const MemberReader& read_member);

}  // namespace sluice::io
