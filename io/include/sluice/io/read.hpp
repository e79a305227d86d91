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

/// What a user should be told about how a file was read.
struct Remarks {
  std::vector<std::string> notes;
  std::vector<std::string> warnings;  ///< Where another reading is likely enough.
};

/// One matrix as it was read.
struct Contents : Remarks {
  Triplets matrix;         ///< With both triangles, also where the file holds one.
  std::string name;        ///< The file, or "ARCHIVE(MEMBER)".
  std::string size_place;  ///< "FILE:LINE" of the line that gives the size.
  std::string format;      ///< Such as "Matrix Market, real symmetric".
  /// The first line of plain columns, if it could give their size. It is not in `matrix`; `to_vectors` decides.
  std::vector<Index> possible_size;
};

struct MatrixFile : Contents {
  std::optional<Contents> right_hand_sides{};  ///< Those that came with it, in the same file or archive.
  /// Why those cannot be used. It matters only to a caller who has no others.
  std::optional<ReadError> right_hand_side_fault{};
  std::vector<std::string> passed_over{};  ///< The archive's other files, or the MAT-file's other variables.
};

/// Of the matrix that vectors are read for.
struct Shape {
  Index length = 0;
  bool complex = false;
};

struct Vectors : Dense, Remarks {
  std::string name;  ///< As in `Contents`.
};

/// Whether a file holds the whole matrix, or one triangle that the other mirrors.
enum class Symmetry { general, symmetric, skew, hermitian };

/// What a table of bare triplets does not say about itself. Other formats take only the symmetry.
struct TripletHints {
  std::optional<int> index_base{};
  std::optional<Symmetry> symmetry{};
};

MatrixFile read_matrix(const std::string& path, const ParallelFor& parallel_for = serial_for,
                       const TripletHints& hints = {});

/// The same for a file's bytes. `name` stands for it in messages.
MatrixFile parse_matrix(std::string_view bytes, const std::string& name, const ParallelFor& parallel_for = serial_for,
                        const TripletHints& hints = {});

/// Reads one or more vectors, from any matrix file or from plain columns of numbers.
Vectors read_vectors(const std::string& path, Shape wanted, const ParallelFor& parallel_for = serial_for);

Vectors parse_vectors(std::string_view bytes, const std::string& name, Shape wanted);

/// Reads a list of real numbers of any length: a matrix of one row or column, or plain columns without a size line.
std::vector<double> read_list(const std::string& path);

/// The columns, or the single row, as vectors. Throws `ReadError` unless they have the wanted length.
Vectors to_vectors(const Contents& contents, Shape wanted);

}  // namespace sluice::io
