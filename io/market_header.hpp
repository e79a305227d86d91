#pragma once

#include "lines.hpp"
#include "storage.hpp"

namespace sluice::io {

/// The banner and the size line of a Matrix Market file.
struct MarketHeader {
  bool vector = false;  ///< Its entries have no column index.
  bool array = false;   ///< Its entries have no index at all.
  Field field = Field::real;
  Symmetry symmetry = Symmetry::general;
  Index rows = 0;
  Index cols = 1;
  std::int64_t entries = 0;        ///< The lines of data that must follow.
  std::string amgx_line;           ///< The comment in which AmgX lists what follows the entries, in lower case.
  std::vector<std::string> notes;  ///< What the header left out or mislabelled, and the first entry made clear.
};

/// Whether a banner comes before the first line of data.
bool has_market_banner(Lines& lines);

/// Reads up to and including the size line.
MarketHeader read_market_header(Lines& lines);

}  // namespace sluice::io
