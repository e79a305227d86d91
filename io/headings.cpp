#include "headings.hpp"

#include <algorithm>
#include <string_view>

namespace sluice::io {
namespace {

/// The place of the one heading that is among the `names`, or starts with the `stem`.
std::optional<std::size_t> only_heading(const std::vector<std::string>& headings, std::string_view stem,
                                        std::initializer_list<std::string_view> names) {
  const auto fits = [&](const std::string& heading) {
    return heading.starts_with(stem) || std::ranges::find(names, heading) != names.end();
  };
  if (std::ranges::count_if(headings, fits) != 1) return std::nullopt;
  return std::ranges::find_if(headings, fits) - headings.begin();
}

}  // namespace

std::optional<EntryColumns> columns_named_by(const std::vector<std::string>& headings) {
  const auto row = only_heading(headings, "row", {"i"}), col = only_heading(headings, "col", {"j"});
  if (!row || !col) return std::nullopt;
  if (headings.size() == 3) return EntryColumns{*row, *col, 3 - *row - *col};
  const auto real = only_heading(headings, "real", {"re"}), imaginary = only_heading(headings, "imag", {"im"});
  if (real && imaginary) return EntryColumns{*row, *col, *real, imaginary};
  const auto value = only_heading(headings, "val", {"v", "x", "data"});
  if (value) return EntryColumns{*row, *col, *value, imaginary};
  return std::nullopt;
}

bool names_column_first(const std::vector<std::string>& words) {
  return only_heading(words, "col", {"j"}) == 0 && only_heading(words, "row", {"i"});
}

}  // namespace sluice::io
