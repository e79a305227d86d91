#include "columns.hpp"

#include <fmt/core.h>

#include "words.hpp"

namespace sluice::io {
namespace {

/// Appends a line's numbers as a new row, and returns how many there were.
Index append_row(Triplets& matrix, Words words) {
  Index count = 0;
  for (auto word = Words(words).next(); !word.empty(); word = Words(words).next()) {
    const bool bracketed = word.starts_with('(');
    if (bracketed) matrix.make_complex();
    matrix.add(matrix.rows, count++, bracketed ? words.next_complex() : parse_real(words.next()));
  }
  ++matrix.rows;
  return count;
}

void drop_first_entry(Triplets& column) {
  column.values.erase(column.values.begin(), column.values.begin() + column.width());
  column.row.pop_back();
  column.col.pop_back();
  --column.rows;
}

}  // namespace

MatrixFile read_columns(Lines& lines, Index length) {
  MatrixFile file;
  Triplets& matrix = file.matrix;
  bool starts_with_length = false;
  while (const auto line = lines.next_content()) {
    if (matrix.rows == largest_order) throw Malformed{fmt::format("more rows than the limit of {}", largest_order)};
    const Index count = append_row(matrix, Words(*line));
    if (matrix.rows == 1) {
      matrix.cols = count;
      starts_with_length = count == 1 && Words(*line).next() == std::to_string(length);
    } else if (count != matrix.cols) {
      throw Malformed{
          fmt::format("this line has {} numbers, but those before it have {}; write plain columns, or "
                      "start the file with a %%MatrixMarket banner",
                      count, matrix.cols)};
    }
  }
  if (starts_with_length && matrix.rows == length + 1) drop_first_entry(matrix);
  file.name = lines.name();
  file.size_place = lines.place();
  file.format = "plain columns";
  return file;
}

}  // namespace sluice::io
