// The right-hand side that AmgX appends to a Matrix Market file, after the last entry.
#pragma once

#include "market_header.hpp"

namespace sluice::io {

/// Whether a line after the last entry holds just a length or a value.
bool starts_appended_vector(std::string_view line, const MarketHeader& header);

/// Reads from that line on: perhaps the length, and then a value on each line.
Contents read_appended_vector(Lines& lines, const MarketHeader& header);

}  // namespace sluice::io
