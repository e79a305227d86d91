#include "harwell_boeing.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "fortran.hpp"
#include "storage.hpp"
#include "words.hpp"

namespace sluice::io {
namespace {

/// The first and second letters of a type, in the order of `Field` and `Symmetry`. R is also for "rectangular".
constexpr std::string_view field_letters = "rcip", symmetry_letters = "uszhr";

/// How one matrix is stored by columns: the file's own, or its right-hand sides.
struct Section {
  Field field = Field::real;
  Symmetry symmetry = Symmetry::general;
  bool full = false;  ///< Whether it has every value, and no pointers or indices.
  Index rows = 0;
  Index cols = 0;
  std::int64_t entries = 0;
  std::string pointer_format, index_format, value_format;
  std::string size_place;
};

std::string_view header_line(Lines& lines) {
  const auto line = lines.next();
  if (!line) throw Malformed{"the file ends inside its Harwell-Boeing header"};
  return *line;
}

/// The fifth count of the second line, which may be missing, is that of the lines with right-hand sides.
bool announces_right_hand_sides(std::string_view line) {
  Words words(line);
  for (int k = 0; k < 4; ++k) words.next();
  const std::string_view fifth = words.next();
  return !fifth.empty() && parse_whole(fifth, "number of right-hand side lines", 0, most_entries) > 0;
}

Section read_size_line(Lines& lines) {
  Words words(header_line(lines));
  const std::string type = lower_case(words.next());
  if (type[2] == 'e') throw Malformed{"this is an elemental (unassembled) matrix; assemble it, and save the result"};
  Section section;
  section.field = static_cast<Field>(field_letters.find(type[0]));
  if (type[1] != 'r') section.symmetry = static_cast<Symmetry>(symmetry_letters.find(type[1]));
  section.rows = static_cast<Index>(parse_whole(words.next(), "number of rows", 0, largest_order));
  section.cols = static_cast<Index>(parse_whole(words.next(), "number of columns", 0, largest_order));
  section.entries = parse_whole(words.next(), "number of entries", 0, most_entries);
  section.size_place = lines.place();
  check_storage(section.field, section.symmetry);
  check_shape(section.symmetry, section.rows, section.cols);
  return section;
}

/// The outermost bracketed groups of the line, of which the first `needed` are checked.
std::vector<std::string> formats_in(std::string_view line, std::size_t needed) {
  std::vector<std::string> formats;
  int depth = 0;
  for (const char c : line) {
    if (c == '(' && depth++ == 0) formats.emplace_back();
    if (depth > 0) formats.back() += c;
    if (c == ')' && depth > 0) --depth;
  }
  if (formats.size() < needed) throw Malformed{fmt::format("{} Fortran formats in brackets are needed here", needed)};
  for (std::size_t k = 0; k < needed; ++k) parse_fortran_format(formats[k]);
  return formats;
}

Section read_right_hand_side_line(Lines& lines, Section section) {
  const std::string line = lower_case(header_line(lines));
  if (!line.starts_with('f') && !line.starts_with('m')) {
    throw Malformed{"line 2 announces right-hand sides, so their type, F or M, must start this line"};
  }
  Words words(std::string_view(line).substr(std::min<std::size_t>(3, line.size())));
  section.full = line.starts_with('f');
  section.symmetry = Symmetry::general;
  if (section.field != Field::complex) section.field = Field::real;
  section.cols = static_cast<Index>(parse_whole(words.next(), "number of right-hand sides", 0, largest_order));
  section.entries = section.full ? std::int64_t{section.rows} * section.cols
                                 : parse_whole(words.next(), "number of right-hand side entries", 0, most_entries);
  section.size_place = lines.place();
  return section;
}

Triangles read_pattern(Lines& lines, const Section& section, Triplets& matrix) {
  FortranReader pointers(lines, section.pointer_format, section.cols + std::int64_t{1}, "column pointer");
  std::vector<std::int64_t> starts = {pointers.next_whole(1, 1)};
  for (Index j = 0; j < section.cols; ++j) starts.push_back(pointers.next_whole(starts.back(), section.entries + 1));
  if (starts.back() != section.entries + 1) {
    throw Malformed{fmt::format("too few entries: the column pointers make {}, but the header declares {}",
                                starts.back() - 1, section.entries)};
  }
  FortranReader indices(lines, section.index_format, section.entries, "row index");
  Triangles triangles;
  for (Index j = 0; j < section.cols; ++j) {
    for (std::int64_t k = starts[j]; k < starts[j + 1]; ++k) {
      matrix.row.push_back(static_cast<Index>(indices.next_whole(1, section.rows) - 1));
      matrix.col.push_back(j);
      triangles.note(matrix.row.back(), j, lines.number());
    }
  }
  return triangles;
}

/// Whether most entries off the diagonal have their mirror image stored too, which no triangle's would.
bool lists_both_images(const Triplets& matrix) {
  std::vector<std::pair<Index, Index>> upper, lower, common;
  for (std::size_t k = 0; k < matrix.row.size(); ++k) {
    const Index i = matrix.row[k], j = matrix.col[k];
    if (i != j) (i < j ? upper : lower).emplace_back(std::min(i, j), std::max(i, j));
  }
  std::sort(upper.begin(), upper.end());
  std::sort(lower.begin(), lower.end());
  std::set_intersection(upper.begin(), upper.end(), lower.begin(), lower.end(), std::back_inserter(common));
  return 4 * common.size() > upper.size() + lower.size();
}

void read_values(Lines& lines, const Section& section, Contents& contents) {
  Triplets& matrix = contents.matrix;
  FortranReader values(lines, section.value_format, section.entries * matrix.width(), "value");
  for (std::int64_t k = 0; k < section.entries; ++k) {
    for (int part = 0; part < matrix.width(); ++part) matrix.values.push_back(values.next_real());
    if (section.full) {
      matrix.row.push_back(static_cast<Index>(k % section.rows));
      matrix.col.push_back(static_cast<Index>(k / section.rows));
    }
    if (matrix.row[k] == matrix.col[k]) check_diagonal(section.symmetry, matrix.row[k], matrix.value(k));
  }
  if (!values.shifted()) return;
  contents.notes.push_back(fmt::format(
      "some values lack a point or an exponent, and the format {} scales them as Fortran does", section.value_format));
}

Contents read_section(Lines& lines, Section section) {
  Contents contents;
  contents.name = lines.name();
  contents.size_place = section.size_place;
  contents.matrix.rows = section.rows;
  contents.matrix.cols = section.cols;
  contents.matrix.complex = section.field == Field::complex;
  const Triangles triangles = section.full ? Triangles() : read_pattern(lines, section, contents.matrix);
  if (section.symmetry != Symmetry::general && triangles.both()) {
    // The Harwell-Boeing collection itself has whole matrices under a symmetric type.
    if (!lists_both_images(contents.matrix))
      throw ReadError(lines.place(triangles.last()), triangles.complaint(section.symmetry));
    contents.notes.push_back(
        fmt::format("its type says {}, but it lists both triangles, so its entries are taken as they stand",
                    name_of(section.symmetry)));
    section.symmetry = Symmetry::general;
  }
  if (section.field == Field::pattern) {
    contents.matrix.values.assign(contents.matrix.row.size(), 1);
  } else {
    read_values(lines, section, contents);
  }
  complete(contents, "Harwell-Boeing", section.field, section.symmetry);
  return contents;
}

}  // namespace

bool is_matrix_type(std::string_view word) {
  const std::string type = lower_case(word);
  return type.size() == 3 && field_letters.find(type[0]) != std::string::npos &&
         symmetry_letters.find(type[1]) != std::string::npos && (type[2] == 'a' || type[2] == 'e');
}

bool has_harwell_boeing_header(Lines& lines) {
  std::string_view head = lines.peek(1 << 12);
  for (int skipped = 0; skipped < 2; ++skipped) {
    if (head.find('\n') == std::string::npos) return false;
    head.remove_prefix(head.find('\n') + 1);
  }
  return head.find('\n') != std::string::npos && is_matrix_type(Words(head.substr(0, head.find('\n'))).next());
}

MatrixFile read_harwell_boeing(Lines& lines) {
  header_line(lines);  // The title.
  const bool has_vectors = announces_right_hand_sides(header_line(lines));
  Section matrix = read_size_line(lines);
  const bool has_values = matrix.field != Field::pattern;
  const std::vector<std::string> formats = formats_in(header_line(lines), 2 + has_values + has_vectors);
  matrix.pointer_format = formats[0];
  matrix.index_format = formats[1];
  if (has_values) matrix.value_format = formats[2];
  Section vectors = has_vectors ? read_right_hand_side_line(lines, matrix) : Section();
  vectors.value_format = formats.back();

  MatrixFile file{read_section(lines, matrix)};
  if (vectors.cols > 0) file.right_hand_sides = read_section(lines, vectors);
  lines.drain();  // Starting guesses and solutions may follow.
  return file;
}

}  // namespace sluice::io
