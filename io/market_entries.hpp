#pragma once

#include <exception>
#include <limits>

#include "market_header.hpp"

namespace sluice::io {

/// The entries in some whole lines of a Matrix Market file. Pieces are parsed independently, so their lines count
/// from 1. Its arrays keep their memory from one text to the next.
struct alignas(64) MarketPiece {
  std::string_view text;  ///< Ends with '\n'.
  Triplets entries;       ///< Without indices, if the format is array.
  std::int64_t lines = 0;
  Triangles triangles;
  std::exception_ptr failure;  ///< What was thrown at the last of `lines`.

  /// Stops at the first fault, or at the line of entry number `most`.
  void parse(const MarketHeader& header, std::int64_t most = std::numeric_limits<std::int64_t>::max()) noexcept;
};

}  // namespace sluice::io
