// Arrays of numbers as binary files hold them, and the matrices that are made of such arrays.
#pragma once

#include <string_view>

#include "sluice/io/read.hpp"
#include "stream.hpp"

namespace sluice::io {

struct NumberType {
  enum class Kind { signed_integer, unsigned_integer, real, complex };
  Kind kind = Kind::real;
  std::size_t bytes = 8;  ///< Of one number: 1, 2, 4 or 8, and 16 for two doubles.
  bool big_endian = false;
};

/// A view of bytes. Its members throw `Malformed` for a number that is not there or cannot be used.
class Numbers {
 public:
  Numbers() = default;
  /// Takes `count` numbers from the front of `bytes`.
  Numbers(std::string_view& bytes, NumberType type, std::int64_t count);

  /// Makes these the real parts of complex numbers.
  void set_imaginary_parts(const Numbers& parts);

  std::int64_t size() const { return static_cast<std::int64_t>(bytes_.size() / type_.bytes); }
  bool is_complex() const { return type_.kind == NumberType::Kind::complex || !imaginary_.empty(); }
  /// It is finite.
  std::complex<double> value(std::int64_t k) const;
  /// It is whole, and from `least` to `most`. `what` names it in the message.
  std::int64_t whole(std::int64_t k, std::string_view what, std::int64_t least, std::int64_t most) const;

 private:
  std::string_view bytes_, imaginary_;
  NumberType type_;
};

std::string read_all(Stream& stream);

/// A matrix without entries, for values like these.
Triplets empty_matrix(std::int64_t rows, std::int64_t cols, const Numbers& values);

/// Leaves out the zeros.
Triplets from_dense(std::int64_t rows, std::int64_t cols, bool by_rows, const Numbers& values);

/// From compressed rows or columns, which count from 0.
Triplets from_compressed(std::int64_t rows, std::int64_t cols, bool by_rows, const Numbers& starts,
                         const Numbers& inner, const Numbers& values);

/// The matrix with its description. `format` is such as "PETSc binary".
Contents contents_of(Triplets matrix, const std::string& name, std::string_view format);

}  // namespace sluice::io
