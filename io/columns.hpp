#pragma once

#include "lines.hpp"
#include "sluice/io/read.hpp"

namespace sluice::io {

/// Reads numbers without a header: a row on each line. A first line that only gives `length` is passed over, if that
/// many lines follow it.
MatrixFile read_columns(Lines& lines, Index length);

}  // namespace sluice::io
