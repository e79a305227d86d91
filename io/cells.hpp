// The rows of a table of numbers, as programs and spreadsheets save it.
#pragma once

#include <span>

#include "lines.hpp"

namespace sluice::io {

/// Cells are set apart by blanks, commas or semicolons, as the first row shows, and may stand in quotes. Empty rows
/// are passed over. Between semicolons, decimal commas become points. A row's views last until the next call.
class Cells {
 public:
  explicit Cells(Lines& lines) : lines_(lines) {}

  /// Passes over a few lines of titles and headings. Empty if no row of numbers follows.
  std::span<const std::string_view> first_row();
  /// Empty at the end.
  std::span<const std::string_view> next_row();

  /// The cells of the lines before the first row, in lower case. Unlike in a row, an empty first one is kept.
  const std::vector<std::vector<std::string>>& titles() const { return titles_; }
  /// The same for the last comment among those lines.
  const std::vector<std::string>& last_comment() const { return last_comment_; }
  /// Once all rows are read: whether any had one. Throws `Malformed` if the commas may as well group thousands.
  bool has_decimal_commas() const;

 private:
  std::optional<std::string_view> after_comments();
  std::vector<std::string> words_of_title(std::string_view line);
  void split(std::string_view line);
  std::span<const std::string_view> with_decimal_points();

  Lines& lines_;
  char separator_ = ' ';
  std::vector<std::vector<std::string>> titles_;
  std::vector<std::string> last_comment_;
  std::vector<std::string_view> cells_;
  std::string rewritten_;  ///< The cells of the row that had a comma.
  bool has_points_ = false;
  bool has_commas_ = false;
  bool commas_may_group_ = true;
};

}  // namespace sluice::io
