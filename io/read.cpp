// Takes off a file's containers, and hands the text to the parser of its format.
#include "sluice/io/read.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bundle.hpp"
#include "columns.hpp"
#include "gzip.hpp"
#include "harwell_boeing.hpp"
#include "market.hpp"
#include "market_header.hpp"
#include "matlab.hpp"
#include "numbers.hpp"
#include "numpy.hpp"
#include "petsc.hpp"
#include "storage.hpp"
#include "triplets.hpp"
#include "words.hpp"

namespace sluice::io {
namespace {

/// Throws `Malformed` for the things that get saved in the place of a matrix.
void refuse_foreign(std::string_view head) {
  const std::string_view first = Words(head).next();
  if (head.empty()) throw Malformed{"the file is empty"};
  if (first.starts_with('<')) {
    throw Malformed{
        "this is an HTML or XML page, not a matrix; download the file itself, not the page that links to it"};
  }
  if (head.starts_with("\x89HDF")) throw Malformed{"this is HDF5, but no MAT-file; save the matrix with mmwrite"};
  if (head.starts_with("version https://git-lfs")) throw Malformed{"this is a Git LFS pointer; run 'git lfs pull'"};
  if (head.find('\0') != std::string::npos) throw Malformed{"this is binary data, not a matrix in a known format"};
}

using BinaryParser = MatrixFile (*)(std::string_view bytes, const std::string& name);

/// Null for any other format.
BinaryParser binary_parser_for(std::string_view head) {
  constexpr std::size_t byte_order_mark = 126;  // The header of a MAT-file is free text up to there.
  const std::string_view mark = head.substr(std::min(byte_order_mark - 2, head.size()), 4);
  const bool matlab = mark.find('\0') < 2 && (mark.ends_with("IM") || mark.ends_with("MI"));
  if (matlab || head.starts_with("MATLAB 5.0 MAT-file")) return read_matlab;
  if (head.starts_with(npy_mark)) return read_npy;
  return is_petsc(head) ? read_petsc : nullptr;
}

struct Reader {
  const ParallelFor& parallel_for;
  bool wants_vectors = false;  ///< They may come without a header.
  TripletHints hints{};

  MatrixFile read(Stream stream, int depth = 0) const {
    constexpr int deepest = 4;
    const std::string_view head = stream.peek(512);
    if (depth > deepest) throw ReadError(stream.name(), fmt::format("it is packed more than {} times over", deepest));
    if (head.starts_with("\x1F\x8B")) return read(gunzip(std::move(stream)), depth + 1);
    if (is_compressed(head)) return read(decompress(std::move(stream)), depth + 1);
    if (is_archive(head)) {
      Archive archive(std::move(stream), false);
      return read_bundle(archive, wants_vectors, [&](Stream member, bool vectors) {
        return Reader{parallel_for, wants_vectors || vectors, hints}.read(std::move(member), depth + 1);
      });
    }
    if (const BinaryParser parse = binary_parser_for(head)) return read_binary(stream, parse);
    Lines lines(std::move(stream));
    try {
      return read_text(lines);
    } catch (const Malformed& fault) {
      throw ReadError(lines.place(), fault.cause);
    }
  }

  static MatrixFile read_binary(Stream& stream, BinaryParser parse) {
    try {
      return parse(read_all(stream), stream.name());
    } catch (const Malformed& fault) {
      throw ReadError(stream.name(), fault.cause);
    }
  }

  MatrixFile read_text(Lines& lines) const {
    if (has_market_banner(lines)) return read_market(lines, parallel_for);
    if (has_harwell_boeing_header(lines)) return read_harwell_boeing(lines);
    refuse_foreign(lines.peek(512));
    return wants_vectors ? read_columns(lines) : read_triplets(lines, hints);
  }
};

/// Where vectors are wanted from a file with a whole system, they are its right-hand sides.
Contents vectors_in(MatrixFile file) {
  if (file.right_hand_side_fault) throw ReadError(*file.right_hand_side_fault);
  if (file.right_hand_sides) {
    file.right_hand_sides->notes.push_back(
        fmt::format("the right-hand side in it is used, not the matrix {}", file.name));
    return std::move(*file.right_hand_sides);
  }
  if (!file.passed_over.empty())
    file.warnings.push_back(fmt::format("{} is used, and {} is passed over", file.name, file.passed_over.front()));
  return std::move(static_cast<Contents&>(file));
}

/// Mirrors the one triangle of a file that calls itself general, if the user says so.
MatrixFile with_symmetry(MatrixFile file, std::optional<Symmetry> given) try {
  if (given.value_or(Symmetry::general) == Symmetry::general || file.format.ends_with(" " + name_of(*given)))
    return file;
  const Triplets& matrix = file.matrix;
  check_shape(*given, matrix.rows, matrix.cols);
  Triangles triangles;
  for (std::size_t k = 0; k < matrix.row.size(); ++k) {
    if (matrix.value(k) != 0.0) triangles.note(matrix.row[k], matrix.col[k], 1);
    if (matrix.row[k] == matrix.col[k]) check_diagonal(*given, matrix.row[k], matrix.value(k));
  }
  if (triangles.both())
    throw Malformed{fmt::format("it has entries in both triangles, so leave out --symmetry {}", name_of(*given))};
  complete(file, file.format.substr(0, file.format.rfind(',')), matrix.complex ? Field::complex : Field::real, *given);
  return file;
} catch (const Malformed& fault) {
  throw ReadError(file.name, fault.cause);
}

}  // namespace

MatrixFile read_matrix(const std::string& path, const ParallelFor& parallel_for, const TripletHints& hints) {
  return with_symmetry(Reader{parallel_for, false, hints}.read(Stream::open(path)), hints.symmetry);
}

MatrixFile parse_matrix(std::string_view bytes, const std::string& name, const ParallelFor& parallel_for,
                        const TripletHints& hints) {
  return with_symmetry(Reader{parallel_for, false, hints}.read(Stream::over(bytes, name)), hints.symmetry);
}

Vectors read_vectors(const std::string& path, Shape wanted, const ParallelFor& parallel_for) {
  return to_vectors(vectors_in(Reader{parallel_for, true}.read(Stream::open(path))), wanted);
}

Vectors parse_vectors(std::string_view bytes, const std::string& name, Shape wanted) {
  return to_vectors(vectors_in(Reader{serial_for, true}.read(Stream::over(bytes, name))), wanted);
}

std::vector<double> read_list(const std::string& path) {
  const Contents file = vectors_in(Reader{serial_for, true}.read(Stream::open(path)));
  const Triplets& matrix = file.matrix;
  if (matrix.complex) throw ReadError(file.name, "a list has real numbers");
  if (file.format == plain_columns) {
    std::vector<double> list(file.possible_size.begin(), file.possible_size.end());
    list.insert(list.end(), matrix.values.begin(), matrix.values.end());
    return list;
  }
  if (std::min(matrix.rows, matrix.cols) > 1) throw ReadError(file.size_place, "a list is one row or one column");
  if (std::int64_t{matrix.rows} * matrix.cols > matrix.entries() + 1) throw ReadError(file.size_place, "it has gaps");
  return to_dense(matrix).values;
}

Vectors to_vectors(const Contents& contents, Shape wanted) {
  const Index length = wanted.length;
  Remarks remarks = static_cast<const Remarks&>(contents);
  const bool plain = contents.format == plain_columns;
  const Triplets settled = plain ? settle_columns(contents, wanted, remarks) : Triplets();
  const Triplets& matrix = plain ? settled : contents.matrix;
  const bool single_row = matrix.rows == 1 && matrix.cols == length;
  if (matrix.rows != length && !single_row) {
    throw ReadError(contents.size_place,
                    fmt::format("the wrong length: it has {} rows, but the matrix has {}", matrix.rows, length));
  }
  if (matrix.cols == 0) throw ReadError(contents.size_place, "it has no columns");
  constexpr std::int64_t harmless_size = 1 << 20;
  if (std::int64_t{matrix.rows} * matrix.cols > harmless_size && !single_row && matrix.cols > matrix.entries() + 16) {
    throw ReadError(contents.size_place, fmt::format("it declares {} columns, but has only {} entries to fill them",
                                                     matrix.cols, matrix.entries()));
  }
  Vectors vectors{to_dense(matrix), std::move(remarks), contents.name};
  if (single_row) std::swap(vectors.rows, vectors.cols);
  return vectors;
}

}  // namespace sluice::io
