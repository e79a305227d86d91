#pragma once

#include <optional>
#include <string>
#include <vector>

namespace sluice::io {

/// The columns of a table of triplets that hold the parts of an entry.
struct EntryColumns {
  std::size_t row = 0;
  std::size_t col = 1;
  std::size_t value = 2;
  std::optional<std::size_t> imaginary{};
};

/// What a line of headings in lower case says, such as "value, row, column". Nothing unless it names both indices, and
/// leaves no doubt about the value.
std::optional<EntryColumns> columns_named_by(const std::vector<std::string>& headings);

/// For headings of several words each, such as "column index", which do not line up with the cells.
bool names_column_first(const std::vector<std::string>& words);

}  // namespace sluice::io
