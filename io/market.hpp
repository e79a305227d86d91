#pragma once

#include "lines.hpp"
#include "sluice/io/read.hpp"

namespace sluice::io {

/// Reads a text for which `has_market_banner` holds.
MatrixFile read_market(Lines& lines, const ParallelFor& parallel_for);

/// The note for a file that has no values.
inline constexpr const char* pattern_note = "the file holds only a pattern: every entry is taken to be 1";

}  // namespace sluice::io
