// Harwell-Boeing files, and Rutherford-Boeing ones, which differ only in having no right-hand sides.
#pragma once

#include "lines.hpp"
#include "sluice/io/read.hpp"

namespace sluice::io {

/// Whether the word is a matrix type, such as RUA.
bool is_matrix_type(std::string_view word);

/// Whether the third line starts with one.
bool has_harwell_boeing_header(Lines& lines);

MatrixFile read_harwell_boeing(Lines& lines);

}  // namespace sluice::io
