// Reads files by their content, whatever their names. The path "-" is standard input. See docs/formats.md.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "sluice/io/matrix.hpp"

namespace sluice::io {

/// A file that cannot be read or is malformed. The message is "FILE:LINE: cause", or "FILE: cause".
class ReadError : public std::runtime_error {
 public:
  ReadError(const std::string& place, const std::string& cause) : std::runtime_error(place + ": " + cause) {}
};

/// One matrix as it was read.
struct Contents {
  Triplets matrix;                 ///< With both triangles, also where the file holds one.
  std::string name;                ///< The file, or "ARCHIVE(MEMBER)".
  std::string size_place;          ///< "FILE:LINE" of the line that gives the size.
  std::string format;              ///< Such as "Matrix Market, real symmetric".
  std::vector<std::string> notes;  ///< What a user should be told about how it was read.
};

struct MatrixFile : Contents {
  std::optional<Contents> right_hand_sides;  ///< Those that came with it, in the same file or archive.
};

MatrixFile read_matrix(const std::string& path, const ParallelFor& parallel_for = serial_for);

/// The same for a file's bytes. `name` stands for it in messages.
MatrixFile parse_matrix(std::string_view bytes, const std::string& name, const ParallelFor& parallel_for = serial_for);

/// Reads one or more vectors of this length, from any matrix file or from plain columns of numbers.
Dense read_vectors(const std::string& path, Index length, const ParallelFor& parallel_for = serial_for);

Dense parse_vectors(std::string_view bytes, const std::string& name, Index length);

/// The columns, or the single row, as vectors. Throws `ReadError` unless they have this length.
Dense to_vectors(const Contents& contents, Index length);

}  // namespace sluice::io
