#include "triplets.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cells.hpp"
#include "headings.hpp"
#include "storage.hpp"
#include "words.hpp"

namespace sluice::io {
namespace {

constexpr std::size_t abaqus_columns = 5;
constexpr const char* banner_cure = "put a banner such as '%%MatrixMarket matrix coordinate real general' before it";

/// Beside complex values, MATLAB writes the indices as complex numbers too.
Index parse_index(std::string_view cell, std::string_view what) {
  if (cell.ends_with("+0i")) cell.remove_suffix(3);
  return static_cast<Index>(parse_whole(cell, what, 0, largest_order - 1));
}

/// The file's entries, with their indices as it has them.
class Table {
 public:
  explicit Table(Lines& lines) : lines_(lines), cells_(lines) {
    if (lines.peek(2) == "%%" && lower_case(lines.peek(80)).find("coordinate") != npos) {
      throw Malformed{"the banner must start with %%MatrixMarket"};
    }
    std::span<const std::string_view> row = cells_.first_row();
    columns_ = row.size();
    if (columns_ == 4) parts_.imaginary = 3;
    follow_headings();
    is_abaqus_ = !named_ && columns_ == abaqus_columns;
    if (columns_ < 3 || (!named_ && columns_ > abaqus_columns)) {
      throw Malformed{"there is no Matrix Market banner or Harwell-Boeing header, nor a line of 'row column value'"};
    }
    entries_.complex = parts_.imaginary.has_value();
    first_line_ = lines.number();
    starts_with_integers_ = columns_ == 3 && row[2].find_first_not_of("0123456789") == npos;
    for (; !row.empty(); row = cells_.next_row()) add(row);
  }

  MatrixFile take(const TripletHints& hints) {
    MatrixFile file;
    file.name = lines_.name();
    file.size_place = lines_.place(first_line_);
    if (!hints.index_base && !named_) refuse_other_tables();
    if (is_abaqus_) {
      number_freedoms(file);
    } else {
      count_from_zero(hints.index_base, file);
    }
    if (!is_abaqus_ && parts_.col < parts_.row)
      file.notes.emplace_back("as its headings say, columns come before rows");
    if (!is_abaqus_ && columns_ > (parts_.imaginary ? 4 : 3)) {
      file.notes.emplace_back("the columns whose headings name no index or value are passed over");
    }
    const Symmetry symmetry = settle_symmetry(hints.symmetry, file);
    if (cells_.has_decimal_commas()) file.notes.emplace_back("its commas are read as decimal points");
    const Field field = entries_.complex ? Field::complex : Field::real;
    file.matrix = std::move(entries_);
    complete(file, is_abaqus_ ? "Abaqus" : "triplets", field, symmetry);
    return file;
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const { throw ReadError(lines_.place(first_line_), cause); }

  /// Returns whether the words name the columns.
  bool follow(std::vector<std::string> headings) {
    if (headings.size() == columns_ + 1 && headings.front().empty()) headings.erase(headings.begin());
    const std::optional<EntryColumns> named = headings.size() == columns_ ? columns_named_by(headings) : std::nullopt;
    parts_ = named.value_or(parts_);
    return named.has_value();
  }

  void follow_headings() {
    for (const std::vector<std::string>& title : cells_.titles()) named_ = follow(title) || named_;
    // A comment may describe something else, such as a size line, so it settles the order and no other doubt.
    if (named_ || (columns_ < abaqus_columns && follow(cells_.last_comment()))) return;
    if (names_column_first(cells_.titles().empty() ? cells_.last_comment() : cells_.titles().back()))
      std::swap(parts_.row, parts_.col);
  }

  void add(std::span<const std::string_view> row) {
    if (row.size() != columns_) {
      throw Malformed{fmt::format("this line has {} numbers, but those before it have {}", row.size(), columns_)};
    }
    if (is_abaqus_) {
      for (const int k : {0, 2}) {  // Abaqus gives its internal nodes negative numbers.
        freedoms_.emplace_back(parse_whole(row[k], "node", -most_entries, most_entries),
                               parse_whole(row[k + 1], "degree of freedom", 1, largest_order));
      }
      return entries_.add(0, 0, parse_real(row[4]));
    }
    const Index i = parse_index(row[parts_.row], "row index"), j = parse_index(row[parts_.col], "column index");
    const std::string_view value = row[parts_.value];
    if (parts_.imaginary) return entries_.add(i, j, {parse_real(value), parse_real(row[*parts_.imaginary])});
    if (has_imaginary_unit(value)) entries_.make_complex();
    entries_.add(i, j, parse_complex(value));
  }

  /// Tables of other kinds that would pass for triplets.
  void refuse_other_tables() const {
    constexpr const char* cure = "if each line is an entry after all, say so with --index-base 0 or --index-base 1";
    const std::vector<Index>&rows = entries_.row, &cols = entries_.col;
    if (rows.size() == columns_) {
      refuse(fmt::format("{0} lines of {0} numbers may be a dense matrix, which needs a Matrix Market banner; {1}",
                         columns_, cure));
    }
    if (starts_with_integers_ && rows[0] >= std::ranges::max(rows) && cols[0] >= std::ranges::max(cols)) {
      refuse(fmt::format("the first line looks like a size, so {}; {}", banner_cure, cure));
    }
    if (starts_with_integers_ && rows[0] == 0 && cols[0] == 1 && entries_.value(0) == 2.0) {
      refuse(fmt::format("the first line, 0 1 2, may only number the columns, so leave it out; {}", cure));
    }
    const auto skips = [](Index before, Index after) { return after != before + 1; };
    if (columns_ == 4 && rows != cols && std::ranges::adjacent_find(rows, skips) == rows.end()) {
      refuse(fmt::format("the first of the four columns only counts the lines, so leave it out; {}", cure));
    }
  }

  /// With the wrong base a row and a column would be empty, so a matrix that can be solved shows its own.
  void count_from_zero(std::optional<int> given, Contents& file) {
    const bool in_rows = std::ranges::min(entries_.row) == 0, in_cols = std::ranges::min(entries_.col) == 0;
    if (given == 1 && (in_rows || in_cols)) refuse("an index is 0, although --index-base is 1");
    if (!given && in_rows != in_cols) {
      refuse(fmt::format("a {} index is 0, but no {} index is; correct it, or give --index-base 0",
                         in_rows ? "row" : "column", in_rows ? "column" : "row"));
    }
    const int base = given.value_or(in_rows ? 0 : 1);
    for (Index& i : entries_.row) i -= base;
    for (Index& j : entries_.col) j -= base;
    entries_.rows = entries_.cols = std::max(std::ranges::max(entries_.row), std::ranges::max(entries_.col)) + 1;
    file.notes.push_back(
        fmt::format("it has no header, and is read as an entry on each line, with indices from {}", base));
  }

  void number_freedoms(Contents& file) {
    std::vector<Freedom> sorted = freedoms_;
    std::ranges::sort(sorted);
    sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
    if (std::ssize(sorted) > largest_order) refuse(fmt::format("more rows than the limit of {}", largest_order));
    for (std::size_t k = 0; k < freedoms_.size(); ++k) {
      (k % 2 == 0 ? entries_.row : entries_.col)[k / 2] =
          static_cast<Index>(std::ranges::lower_bound(sorted, freedoms_[k]) - sorted.begin());
    }
    entries_.rows = entries_.cols = static_cast<Index>(sorted.size());
    file.notes.emplace_back(
        "it is read as Abaqus writes it; the unknowns are in order of node, then of degree of freedom");
  }

  Symmetry settle_symmetry(std::optional<Symmetry> given, Contents& file) const {
    Triangles triangles;
    for (std::size_t k = 0; k < entries_.row.size(); ++k) {
      triangles.note(entries_.row[k], entries_.col[k], 1);
      if (given && entries_.row[k] == entries_.col[k]) check_diagonal(*given, entries_.row[k], entries_.value(k));
    }
    if (given.value_or(Symmetry::general) != Symmetry::general && triangles.both()) {
      refuse(fmt::format("it has entries in both triangles, so leave out --symmetry {}", name_of(*given)));
    }
    if (given || triangles.both() || triangles.last() == 0) return given.value_or(Symmetry::general);
    if (!is_abaqus_) {
      refuse(
          "all its entries lie in one triangle; give --symmetry symmetric (or hermitian) if the other is its mirror "
          "image, or --symmetry general if the matrix is triangular");
    }
    file.notes.emplace_back("it holds one triangle, which Abaqus writes for a symmetric matrix, so that is mirrored");
    return Symmetry::symmetric;
  }

  using Freedom = std::pair<std::int64_t, std::int64_t>;  ///< A node, and one of its degrees of freedom.

  Lines& lines_;
  Cells cells_;
  std::size_t columns_ = 0;
  EntryColumns parts_;
  bool named_ = false;  ///< Whether headings say what the columns are.
  bool is_abaqus_ = false;
  std::int64_t first_line_ = 0;
  bool starts_with_integers_ = false;
  Triplets entries_;
  std::vector<Freedom> freedoms_;  ///< Of the row and the column of each entry in turn.
};

}  // namespace

MatrixFile read_triplets(Lines& lines, const TripletHints& hints) { return Table(lines).take(hints); }

}  // namespace sluice::io
