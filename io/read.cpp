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
  if (head.starts_with("MATLAB ") || head.starts_with("\x89HDF")) {
    throw Malformed{"this is a MAT-file or HDF5; save the matrix with mmwrite, or download its Matrix Market version"};
  }
  if (head.starts_with("\x93NUMPY")) throw Malformed{"this is a NumPy array; save it with scipy.io.mmwrite"};
  if (head.starts_with("version https://git-lfs")) throw Malformed{"this is a Git LFS pointer; run 'git lfs pull'"};
  if (head.find('\0') != std::string::npos) throw Malformed{"this is binary data, not a matrix in a known format"};
}

struct Reader {
  const ParallelFor& parallel_for;
  bool wants_vectors = false;  ///< They may come without a header.

  MatrixFile read(Stream stream, int depth = 0) const {
    constexpr int deepest = 4;
    const std::string_view head = stream.peek(512);
    if (depth > deepest) throw ReadError(stream.name(), fmt::format("it is packed more than {} times over", deepest));
    if (head.starts_with("\x1F\x8B")) return read(gunzip(std::move(stream)), depth + 1);
    if (is_compressed(head)) return read(decompress(std::move(stream)), depth + 1);
    if (is_archive(head)) {
      Archive archive(std::move(stream), false);
      return read_bundle(archive, wants_vectors, [&](Stream member, bool vectors) {
        return Reader{parallel_for, wants_vectors || vectors}.read(std::move(member), depth + 1);
      });
    }
    Lines lines(std::move(stream));
    try {
      return read_text(lines);
    } catch (const Malformed& fault) {
      throw ReadError(lines.place(), fault.cause);
    }
  }

  MatrixFile read_text(Lines& lines) const {
    if (has_market_banner(lines)) return read_market(lines, parallel_for);
    if (has_harwell_boeing_header(lines)) return read_harwell_boeing(lines);
    refuse_foreign(lines.peek(512));
    if (wants_vectors) return read_columns(lines);
    throw Malformed{
        "there is no Matrix Market banner or Harwell-Boeing header; for lines of 'row column value', put "
        "'%%MatrixMarket matrix coordinate real general' and a line 'ROWS COLUMNS ENTRIES' before them"};
  }
};

}  // namespace

MatrixFile read_matrix(const std::string& path, const ParallelFor& parallel_for) {
  return Reader{parallel_for}.read(Stream::open(path));
}

MatrixFile parse_matrix(std::string_view bytes, const std::string& name, const ParallelFor& parallel_for) {
  return Reader{parallel_for}.read(Stream::over(bytes, name));
}

Vectors read_vectors(const std::string& path, Shape wanted, const ParallelFor& parallel_for) {
  return to_vectors(Reader{parallel_for, true}.read(Stream::open(path)), wanted);
}

Vectors parse_vectors(std::string_view bytes, const std::string& name, Shape wanted) {
  return to_vectors(Reader{serial_for, true}.read(Stream::over(bytes, name)), wanted);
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
