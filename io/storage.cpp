#include "storage.hpp"

#include <fmt/core.h>

#include <array>

#include "lines.hpp"

namespace sluice::io {

std::string name_of(Field field) {
  return std::array{"real", "complex", "integer", "pattern"}[static_cast<int>(field)];
}

std::string name_of(Symmetry symmetry) {
  return std::array{"general", "symmetric", "skew-symmetric", "hermitian"}[static_cast<int>(symmetry)];
}

void check_storage(Field field, Symmetry symmetry) {
  if (field == Field::pattern && symmetry == Symmetry::skew) {
    throw Malformed{"a pattern has no signs, so it cannot be skew-symmetric"};
  }
}

void check_shape(Symmetry symmetry, Index rows, Index cols) {
  if (symmetry == Symmetry::general || rows == cols) return;
  throw Malformed{fmt::format("a {} matrix must be square, but this one is {} x {}", name_of(symmetry), rows, cols)};
}

void check_diagonal(Symmetry symmetry, Index row, std::complex<double> value) {
  constexpr double rounding = 1e-12;  // A product such as B * B' leaves this much in the imaginary part.
  if (symmetry == Symmetry::skew && value != 0.0) {
    throw Malformed{fmt::format(
        "entry ({0}, {0}) of a skew-symmetric matrix must be zero; store the whole matrix as general", row + 1)};
  }
  if (symmetry == Symmetry::hermitian && std::abs(value.imag()) > rounding * std::abs(value.real())) {
    throw Malformed{
        fmt::format("entry ({0}, {0}) of a hermitian matrix must be real; if the matrix equals its plain transpose, "
                    "declare it symmetric",
                    row + 1)};
  }
}

std::string Triangles::complaint(Symmetry symmetry) const {
  return fmt::format(
      "a {} file holds one triangle, but this one has entries in both triangles (above the diagonal on line {}, below "
      "it on line {}); if it lists the whole matrix, declare it general",
      name_of(symmetry), upper, lower);
}

void complete(Contents& contents, std::string_view format, Field field, Symmetry symmetry) {
  contents.format = fmt::format("{}, {} {}", format, name_of(field), name_of(symmetry));
  if (field == Field::pattern) contents.notes.emplace_back("the file holds only a pattern, so its entries are ones");
  if (symmetry == Symmetry::general) return;
  Triplets& matrix = contents.matrix;
  const std::size_t stored = matrix.row.size();
  matrix.reserve(2 * stored);
  for (std::size_t k = 0; k < stored; ++k) {
    if (matrix.row[k] == matrix.col[k]) continue;
    std::complex<double> value = matrix.value(k);
    if (symmetry == Symmetry::skew) value = -value;
    if (symmetry == Symmetry::hermitian) value = std::conj(value);
    matrix.add(matrix.col[k], matrix.row[k], value);
  }
}

}  // namespace sluice::io
