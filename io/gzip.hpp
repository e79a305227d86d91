#pragma once

#include "stream.hpp"

namespace sluice::io {

/// Inflates a gzip stream. This goes through zlib itself, because libarchive does not compare gzip's checksums.
Stream gunzip(Stream packed);

}  // namespace sluice::io
