#pragma once

#include "lines.hpp"
#include "sluice/io/read.hpp"

namespace sluice::io {

/// Reads a text for which `has_market_banner` holds.
MatrixFile read_market(Lines& lines, const ParallelFor& parallel_for);

}  // namespace sluice::io
