#include "columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "arrays.hpp"
#include "words.hpp"

namespace sluice::io {
namespace {

/// Appends a line's numbers as a new row, and returns how many there were.
Index append_row(Triplets& matrix, Words words) {
  Index count = 0;
  for (auto word = Words(words).next(); !word.empty(); word = Words(words).next()) {
    const bool bracketed = word.starts_with('(');
    if (bracketed || has_imaginary_unit(word)) matrix.make_complex();
    matrix.add(matrix.rows, count++, bracketed ? words.next_complex() : parse_complex(words.next()));
  }
  ++matrix.rows;
  return count;
}

/// The numbers of a line that has one or two, written with digits only. Empty for any other line.
std::vector<Index> size_in(Words words) {
  std::vector<Index> size;
  for (auto word = words.next(); !word.empty(); word = words.next()) {
    if (size.size() == 2 || word.size() > 9 || word.find_first_not_of("0123456789") != npos) return {};
    size.push_back(static_cast<Index>(parse_real(word)));
  }
  return size;
}

std::string ragged(std::size_t here, std::size_t before) {
  return fmt::format(
      "this line has {} numbers, but those before it have {}; write plain columns, or start the file with a "
      "%%MatrixMarket banner",
      here, before);
}

/// Makes one complex column of two real ones. The values are stored row after row, so they are in place already.
Triplets paired(Triplets columns) {
  columns.complex = true;
  columns.cols = 1;
  columns.row.resize(columns.rows);
  for (Index i = 0; i < columns.rows; ++i) columns.row[i] = i;
  columns.col.assign(columns.rows, 0);
  return columns;
}

Triplets after_size_line(const Contents& contents, Shape wanted, Remarks& remarks) {
  const Triplets& rest = contents.matrix;
  const bool may_be_pairs =
      contents.possible_size.size() == 1 && rest.cols == 2 && !rest.complex && rest.rows == wanted.length;
  if (may_be_pairs && !wanted.complex) {
    throw ReadError(contents.size_place,
                    "a length and then two numbers a line stand for complex values, but the matrix is real; write each "
                    "as (real, imaginary), or leave out the length if they are two right-hand sides");
  }
  remarks.notes.push_back(fmt::format("its first line is read as its size{}",
                                      may_be_pairs ? ", and the others as real and imaginary parts" : ""));
  return may_be_pairs ? paired(rest) : rest;
}

Triplets with_first_row(const Contents& contents, Index length, Remarks& remarks) {
  const std::vector<Index>& first = contents.possible_size;
  const Triplets& rest = contents.matrix;
  if (rest.rows > 0 && rest.cols != std::ssize(first)) {
    throw ReadError(contents.size_place,
                    fmt::format("the first line is no size for the {} x {} numbers after it and a matrix of order {}, "
                                "and as values it has {} numbers where the other lines have {}",
                                rest.rows, rest.cols, length, first.size(), rest.cols));
  }
  auto all = with_shape_of<Triplets>(rest);
  all.rows = rest.rows + 1;
  all.cols = static_cast<Index>(first.size());
  for (Index j = 0; j < all.cols; ++j) all.add(0, j, first[j]);
  for (std::size_t k = 0; k < rest.row.size(); ++k) all.add(rest.row[k] + 1, rest.col[k], rest.value(k));

  const bool like_length = first[0] == length || (first[0] == rest.rows && rest.rows > 1);
  if (like_length && all.rows == length && rest.rows > 0 && (all.cols == 1 || first[1] == all.cols)) {
    // Among whole numbers it does not stand out.
    const bool stands_out = std::ranges::any_of(rest.values, [](double x) { return x != std::floor(x); });
    (stands_out ? remarks.warnings : remarks.notes)
        .push_back(fmt::format("its first line is read as the first of {1} values, {0}. If that is its length instead, "
                               "it has one value too few; write {0}.0 if it is not",
                               first[0], length));
  }
  return all;
}

/// Whether the first of three columns counts the rows, and the second repeats the first's start.
bool looks_like_triplets(const Triplets& columns) {
  if (columns.cols != 3 || columns.rows < 2) return false;
  const std::complex<double> base = columns.value(0);
  for (Index i = 0; i < columns.rows; ++i) {
    const std::size_t first = 3 * static_cast<std::size_t>(i);
    if (columns.value(first) != base + static_cast<double>(i) || columns.value(first + 1) != base) return false;
  }
  return base == 0.0 || base == 1.0;
}

}  // namespace

MatrixFile read_columns(Lines& lines) {
  MatrixFile file;
  Triplets& matrix = file.matrix;
  std::optional<std::string_view> line = lines.next_content();
  if (line) file.possible_size = size_in(Words(*line));
  if (!file.possible_size.empty()) line = lines.next_content();
  for (; line; line = lines.next_content()) {
    if (matrix.rows == largest_order) throw Malformed{fmt::format("more rows than the limit of {}", largest_order)};
    const Index count = append_row(matrix, Words(*line));
    if (matrix.rows == 1) matrix.cols = count;
    if (count != matrix.cols) throw Malformed{ragged(count, matrix.cols)};
  }
  file.name = lines.name();
  file.size_place = lines.place();
  file.format = plain_columns;
  return file;
}

Triplets settle_columns(const Contents& contents, Shape wanted, Remarks& remarks) {
  const std::vector<Index>& size = contents.possible_size;
  const Triplets& rest = contents.matrix;
  const bool in_one_row = size.size() == 1 && rest.rows == 1 && rest.cols == wanted.length;
  if (!size.empty() && size[0] == wanted.length && (rest.rows == wanted.length || in_one_row) &&
      (size.size() == 1 || size[1] == rest.cols)) {
    return after_size_line(contents, wanted, remarks);
  }
  Triplets all = size.empty() ? rest : with_first_row(contents, wanted.length, remarks);
  if (wanted.complex && !all.complex && all.cols == 2 && all.rows == wanted.length) {
    remarks.notes.emplace_back("it is read as two real right-hand sides; write a complex value as (real, imaginary)");
  }
  if (looks_like_triplets(all)) {
    remarks.warnings.emplace_back(
        "it is read as three right-hand sides; if its lines are 'row column value', keep only the values");
  }
  return all;
}

}  // namespace sluice::io
