#include "sluice/io/read.hpp"

#include "gzip.hpp"
#include "market.hpp"
#include "market_header.hpp"

namespace sluice::io {
namespace {

MatrixFile read_any(Stream stream, const ParallelFor& parallel_for) {
  if (stream.peek(2) == "\x1F\x8B") stream = gunzip(std::move(stream));
  Lines lines(std::move(stream));
  try {
    if (!has_market_banner(lines)) lines.fail("there is no %%MatrixMarket banner");
    return read_market(lines, parallel_for);
  } catch (const Malformed& fault) {
    lines.fail(fault.cause);
  }
}

Dense vectors_of(const MatrixFile& file, Index length) {
  if (file.matrix.rows != length) throw ReadError(file.size_place, "the right-hand side has the wrong length");
  return to_dense(file.matrix);
}

}  // namespace

MatrixFile read_matrix(const std::string& path, const ParallelFor& parallel_for) {
  return read_any(Stream::open(path), parallel_for);
}

MatrixFile parse_matrix(std::string_view bytes, const std::string& name, const ParallelFor& parallel_for) {
  return read_any(Stream::over(bytes, name), parallel_for);
}

Dense read_vectors(const std::string& path, Index length, const ParallelFor& parallel_for) {
  return vectors_of(read_matrix(path, parallel_for), length);
}

Dense parse_vectors(std::string_view bytes, const std::string& name, Index length) {
  return vectors_of(parse_matrix(bytes, name), length);
}

}  // namespace sluice::io
