// The rows of a table of numbers, as programs and spreadsheets save it.
#pragma once

#include <span>

#include "lines.hpp"

namespace sluice::io {

/// Cells are set apart by blanks, commas or semicolons, as the first row shows, and may stand in quotes. Empty rows
/// are passed over. A row's views last until the next call.
class Cells {
 public:
  explicit Cells(Lines& lines) : lines_(lines) {}

  /// Passes over a few lines of titles and headings. Empty if no row of numbers follows.
  std::span<const std::string_view> first_row();
  /// Empty at the end.
  std::span<const std::string_view> next_row();

  /// The first cell of the last line before the first row, in lower case.
  const std::string& heading() const { return heading_; }

 private:
  void split(std::string_view line);

  Lines& lines_;
  char separator_ = ' ';
  std::string heading_;
  std::vector<std::string_view> cells_;
};

}  // namespace sluice::io
