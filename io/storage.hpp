// What the formats have in common: the kinds of value, and storing only one triangle.
#pragma once

#include <algorithm>
#include <string>

#include "sluice/io/read.hpp"

namespace sluice::io {

enum class Field { real, complex, integer, pattern };

/// As Matrix Market spells them.
std::string name_of(Field field);
std::string name_of(Symmetry symmetry);

/// Throws `Malformed` if the two do not go together.
void check_storage(Field field, Symmetry symmetry);

/// Throws `Malformed` if a matrix of this symmetry cannot have this size.
void check_shape(Symmetry symmetry, Index rows, Index cols);

/// Throws `Malformed` if a matrix of this symmetry cannot have this value on its diagonal.
void check_diagonal(Symmetry symmetry, Index row, std::complex<double> value);

/// Remembers the first line with an entry above the diagonal, and the first with one below. 0 stands for none.
struct Triangles {
  std::int64_t upper = 0;
  std::int64_t lower = 0;

  void note(Index i, Index j, std::int64_t line) {
    if (i < j && upper == 0) upper = line;
    if (i > j && lower == 0) lower = line;
  }
  bool both() const { return upper > 0 && lower > 0; }
  std::int64_t last() const { return std::max(upper, lower); }
  /// What to say, at the last of the two lines, when there are both.
  std::string complaint(Symmetry symmetry) const;
};

/// Describes the format, and adds the triangle that was not stored.
void complete(Contents& contents, std::string_view format, Field field, Symmetry symmetry);

}  // namespace sluice::io
