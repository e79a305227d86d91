// Stands in for matlab.cpp where matio is not installed.
#include "lines.hpp"
#include "matlab.hpp"

namespace sluice::io {

MatrixFile read_matlab(std::string_view /*bytes*/, const std::string& /*name*/) {
  throw Malformed{"this is a MAT-file, and sluice was built without matio; save the matrix with mmwrite"};
}

}  // namespace sluice::io
