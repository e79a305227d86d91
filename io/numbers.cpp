#include "numbers.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>

#include "lines.hpp"

namespace sluice::io {
namespace {

/// One integer or one real number, of all these bytes.
double decode_number(std::string_view bytes, NumberType type) {
  std::uint64_t bits = 0;
  for (std::size_t k = 0; k < bytes.size(); ++k) {
    bits = bits << 8 | static_cast<unsigned char>(bytes[type.big_endian ? k : bytes.size() - 1 - k]);
  }
  if (type.kind == NumberType::Kind::unsigned_integer) return static_cast<double>(bits);
  if (type.kind == NumberType::Kind::signed_integer) {
    const std::size_t unused = 64 - 8 * bytes.size();
    return static_cast<double>(static_cast<std::int64_t>(bits << unused) >> unused);
  }
  return bytes.size() == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits)) : std::bit_cast<double>(bits);
}

}  // namespace

Numbers::Numbers(std::string_view& bytes, NumberType type, std::int64_t count) : type_(type) {
  if (count < 0 || static_cast<std::size_t>(count) > bytes.size() / type.bytes) {
    throw Malformed{fmt::format("the file ends within an array of {} numbers; it may be truncated", count)};
  }
  bytes_ = bytes.substr(0, count * type.bytes);
  bytes.remove_prefix(bytes_.size());
}

void Numbers::set_imaginary_parts(const Numbers& parts) { imaginary_ = parts.bytes_; }

std::complex<double> Numbers::value(std::int64_t k) const {
  if (k >= size()) throw Malformed{fmt::format("an array has {} numbers, which is too few for the matrix", size())};
  std::string_view real = bytes_.substr(k * type_.bytes, type_.bytes), imaginary;
  if (!imaginary_.empty()) imaginary = imaginary_.substr(k * type_.bytes, type_.bytes);
  if (type_.kind == NumberType::Kind::complex) {
    imaginary = real.substr(type_.bytes / 2);
    real.remove_suffix(imaginary.size());
  }
  const std::complex number(decode_number(real, type_), imaginary.empty() ? 0 : decode_number(imaginary, type_));
  if (std::isfinite(number.real()) && std::isfinite(number.imag())) return number;
  throw Malformed{fmt::format("value {} is not finite: NaN and infinity cannot be solved for", k + 1)};
}

std::int64_t Numbers::whole(std::int64_t k, std::string_view what, std::int64_t least, std::int64_t most) const {
  const double number = value(k).real();
  if (number >= static_cast<double>(least) && number <= static_cast<double>(most) && number == std::floor(number)) {
    return static_cast<std::int64_t>(number);
  }
  throw Malformed{fmt::format("the {} {} is out of range: it must be from {} to {}", what, number, least, most)};
}

std::string read_all(Stream& stream) {
  constexpr std::size_t step = 1 << 16;
  std::string bytes;
  bytes.reserve(stream.known_size());
  for (std::string_view more = stream.peek(step); !more.empty(); more = stream.peek(step)) {
    bytes += more;
    stream.skip(more.size());
  }
  return bytes;
}

Triplets empty_matrix(std::int64_t rows, std::int64_t cols, const Numbers& values) {
  if (std::min(rows, cols) < 0 || std::max(rows, cols) > largest_order) {
    throw Malformed{fmt::format("the size {} x {} is out of range: the limit is {}", rows, cols, largest_order)};
  }
  return {{static_cast<Index>(rows), static_cast<Index>(cols), values.is_complex(), {}}, {}, {}};
}

Triplets from_dense(std::int64_t rows, std::int64_t cols, bool by_rows, const Numbers& values) {
  Triplets matrix = empty_matrix(rows, cols, values);
  for (std::int64_t k = 0; k < rows * cols; ++k) {
    const std::complex<double> value = values.value(k);
    if (value == 0.0) continue;
    matrix.add(static_cast<Index>(by_rows ? k / cols : k % rows), static_cast<Index>(by_rows ? k % cols : k / rows),
               value);
  }
  return matrix;
}

Triplets from_compressed(std::int64_t rows, std::int64_t cols, bool by_rows, const Numbers& starts,
                         const Numbers& inner, const Numbers& values) {
  Triplets matrix = empty_matrix(rows, cols, values);
  matrix.reserve(std::min(inner.size(), values.size()));
  std::int64_t k = starts.whole(0, "first start", 0, 0);
  for (Index outer = 0; outer < (by_rows ? rows : cols); ++outer) {
    for (const std::int64_t end = starts.whole(outer + 1, "start", k, inner.size()); k < end; ++k) {
      const auto other = static_cast<Index>(inner.whole(k, "index", 0, (by_rows ? cols : rows) - 1));
      matrix.add(by_rows ? outer : other, by_rows ? other : outer, values.value(k));
    }
  }
  return matrix;
}

Contents contents_of(Triplets matrix, const std::string& name, std::string_view format) {
  Contents contents;
  contents.name = contents.size_place = name;
  contents.format = fmt::format("{}, {}", format, matrix.complex ? "complex" : "real");
  contents.matrix = std::move(matrix);
  return contents;
}

}  // namespace sluice::io
