// Vectors as plain columns of numbers. Their first line may give a size, which only the matrix's order can tell.
#pragma once

#include "lines.hpp"
#include "sluice/io/read.hpp"

namespace sluice::io {

inline constexpr std::string_view plain_columns = "plain columns";

/// Reads a row from each line. A first line that could be a size is kept apart, as `possible_size`.
MatrixFile read_columns(Lines& lines);

/// The numbers of such a file, once it is known what its first line is. Says in `remarks` how that was read.
Triplets settle_columns(const Contents& contents, Shape wanted, Remarks& remarks);

}  // namespace sluice::io
