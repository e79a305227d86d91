// An object starts with a number that tells its class. All numbers are big-endian. Nothing says how wide the integers
// and the scalars are: the first shows in that number, and the second in where the object ends.
#include "petsc.hpp"

#include <fmt/core.h>

#include "lines.hpp"
#include "numbers.hpp"

namespace sluice::io {
namespace {

constexpr std::int64_t vector_class = 1211214, matrix_class = 1211216, index_set_class = 1211218, bag_class = 1211219;

NumberType petsc_integer(std::size_t bytes) { return {NumberType::Kind::signed_integer, bytes, true}; }

/// The class of the object at the front, or 0.
std::int64_t class_at(std::string_view bytes, std::size_t integer_bytes) {
  if (bytes.size() < integer_bytes) return 0;
  const double number = Numbers(bytes, petsc_integer(integer_bytes), 1).value(0).real();
  return number >= vector_class && number <= bag_class ? static_cast<std::int64_t>(number) : 0;
}

class PetscReader {
 public:
  explicit PetscReader(std::string_view bytes)
      : rest_(bytes), integer_(petsc_integer(class_at(bytes, 4) != 0 ? 4 : 8)) {}

  bool at_end() const { return rest_.empty(); }
  std::int64_t next_class() const { return class_at(rest_, integer_.bytes); }

  Triplets read_vector() {
    const std::int64_t length = Numbers(rest_, integer_, 2).whole(1, "length", 0, largest_order);
    return from_dense(length, 1, true, scalars(length));
  }

  Triplets read_matrix() {
    constexpr int dense = -1;
    const Numbers header(rest_, integer_, 4);
    const std::int64_t rows = header.whole(1, "number of rows", 0, largest_order);
    const std::int64_t cols = header.whole(2, "number of columns", 0, largest_order);
    const std::int64_t entries = header.whole(3, "number of entries", dense, most_entries);
    if (entries == dense) return from_dense(rows, cols, true, scalars(rows * cols));

    const Numbers lengths(rest_, integer_, rows), columns(rest_, integer_, entries), values = scalars(entries);
    Triplets matrix = empty_matrix(rows, cols, values);
    matrix.reserve(entries);
    std::int64_t k = 0;
    for (Index i = 0; i < rows; ++i) {
      for (const std::int64_t end = k + lengths.whole(i, "length of a row", 0, entries - k); k < end; ++k) {
        matrix.add(i, static_cast<Index>(columns.whole(k, "column index", 0, cols - 1)), values.value(k));
      }
    }
    if (k < entries) throw Malformed{fmt::format("the rows have {} entries, but the header declares {}", k, entries)};
    return matrix;
  }

 private:
  /// Double precision, real or complex: whichever ends at the end of the file, or at another object. Single precision
  /// cannot be told from a file that is cut short, nor its complex numbers from doubles.
  Numbers scalars(std::int64_t count) {
    using enum NumberType::Kind;
    for (const NumberType type : {NumberType{real, 8, true}, NumberType{complex, 16, true}}) {
      if (static_cast<std::size_t>(count) > rest_.size() / type.bytes) continue;
      const std::string_view after = rest_.substr(count * type.bytes);
      if (after.empty() || class_at(after, integer_.bytes) != 0) return {rest_, type, count};
    }
    throw Malformed{
        fmt::format("the {} bytes that are left are not {} real or complex values in double precision; the "
                    "file may be truncated",
                    rest_.size(), count)};
  }

  std::string_view rest_;
  NumberType integer_;
};

}  // namespace

bool is_petsc(std::string_view head) {
  const std::int64_t first = PetscReader(head).next_class();
  return first == matrix_class || first == vector_class || first == index_set_class;
}

MatrixFile read_petsc(std::string_view bytes, const std::string& name) {
  constexpr std::string_view format = "PETSc binary";
  PetscReader reader(bytes);
  if (reader.next_class() == index_set_class) throw Malformed{"this is a PETSc index set, not a matrix or a vector"};
  const bool is_matrix = reader.next_class() == matrix_class;
  MatrixFile file{contents_of(is_matrix ? reader.read_matrix() : reader.read_vector(), name, format)};
  if (is_matrix && reader.next_class() == vector_class) {
    file.right_hand_sides = contents_of(reader.read_vector(), name, format);
  }
  if (!reader.at_end()) {
    file.notes.push_back(fmt::format("the objects after its first {} are passed over",
                                     is_matrix && !file.right_hand_sides ? "matrix" : "vector"));
  }
  return file;
}

}  // namespace sluice::io
