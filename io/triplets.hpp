// A matrix as a bare table, which MATLAB, COMSOL, Abaqus and spreadsheets write: an entry on each line, and no size.
#pragma once

#include "lines.hpp"
#include "sluice/io/read.hpp"

namespace sluice::io {

/// A line is "row column value", "row column real imaginary", or Abaqus's "node, freedom, node, freedom, value".
MatrixFile read_triplets(Lines& lines, const TripletHints& hints);

}  // namespace sluice::io
