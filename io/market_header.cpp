#include "market_header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>

#include "words.hpp"

namespace sluice::io {
namespace {

/// What follows "%%MatrixMarket", in lower case, if the line starts with that.
std::optional<std::string> after_banner(std::string_view line) {
  constexpr std::string_view mark = "matrixmarket";
  const std::string lower = lower_case(line.substr(0, 1024));
  const std::size_t start = lower.find_first_not_of(" \t%");
  if (start == std::string::npos || lower.find('%') > start || lower.compare(start, mark.size(), mark) != 0) return {};
  return lower.substr(start + mark.size());
}

template <class T>
T choose(Words& words, std::string_view what, std::initializer_list<std::pair<std::string_view, T>> choices) {
  const std::string_view word = words.next();
  std::string known;
  for (const auto& [name, value] : choices) {
    if (word == name) return value;
    known.append(known.empty() ? "" : ", ").append(name);
  }
  if (word.empty()) throw Malformed{fmt::format("the banner ends before its {}, which is one of: {}", what, known)};
  throw Malformed{fmt::format("the banner's {} {} is not one of: {}", what, quoted(word), known)};
}

Field parse_field(Words& words) {
  return choose<Field>(words, "field",
                       {{"real", Field::real},
                        {"double", Field::real},
                        {"complex", Field::complex},
                        {"integer", Field::integer},
                        {"unsigned-integer", Field::integer},
                        {"pattern", Field::pattern}});
}

/// Returns whether the banner has a field.
bool parse_banner(Words words, MarketHeader& header) {
  header.vector = choose<bool>(words, "object", {{"matrix", false}, {"vector", true}});
  header.array = choose<bool>(words, "format", {{"coordinate", false}, {"array", true}});
  const std::string_view third = Words(words).next();
  const bool has_field =
      third != "general" && third != "symmetric" && third != "skew-symmetric" && third != "hermitian";
  if (has_field) header.field = parse_field(words);
  header.symmetry = choose<Symmetry>(words, "symmetry",
                                     {{"general", Symmetry::general},
                                      {"symmetric", Symmetry::symmetric},
                                      {"skew-symmetric", Symmetry::skew},
                                      {"hermitian", Symmetry::hermitian}});
  if (const auto extra = words.next(); !extra.empty())
    throw Malformed{"the banner has an extra word, " + quoted(extra)};
  if (header.vector && header.symmetry != Symmetry::general) throw Malformed{"a vector's symmetry must be general"};
  if (header.field == Field::pattern && header.array) throw Malformed{"a pattern cannot be in array format"};
  check_storage(header.field, header.symmetry);
  return has_field;
}

/// The words on the next line of data, without taking it. 0 if there is none nearby.
int words_ahead(Lines& lines) {
  for (std::string_view rest = lines.peek(1 << 16); !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    if (const int words = count_words(line)) return words;
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  }
  return 0;
}

/// Mends a header that is wrong or incomplete, where the first entry leaves only one reading. `size` is its size line.
void reconcile(MarketHeader& header, bool has_field, std::string& size, int entry_words) {
  const int value_words = header.field == Field::complex ? 2 : 1;
  const int size_words = count_words(size);
  if (!header.array && !header.vector && header.field != Field::pattern && entry_words == value_words) {
    Words words(size);
    const std::string rows(words.next()), cols(words.next()), entries(words.next());
    if (size_words < 3 || (size_words == 3 && cols == "1" && entries == rows)) {
      header.array = true;
      header.notes.emplace_back(
          "the banner says coordinate, but the values have no indices, so it is read as an array");
      size = rows + " " + cols;
    }
  }
  if (header.array && !header.vector && size_words == 1 && header.symmetry == Symmetry::general) {
    header.vector = true;
    header.notes.emplace_back("the size line has only a length, so it is read as one column");
  }
  if (has_field) return;
  const int values = entry_words - (header.array ? 0 : header.vector ? 1 : 2);
  if (values != 1 && values != 2) throw Malformed{"the banner has no field, such as real, and no entry shows it"};
  header.field = values == 1 ? Field::real : Field::complex;
  header.notes.push_back(fmt::format("the banner has no field, and the entries are {}", name_of(header.field)));
}

std::int64_t array_entries(const MarketHeader& header) {
  const std::int64_t n = header.rows;
  if (header.symmetry == Symmetry::general) return n * header.cols;
  return header.symmetry == Symmetry::skew ? n * (n - 1) / 2 : n * (n + 1) / 2;
}

void parse_size(Words words, MarketHeader& header) {
  header.rows = static_cast<Index>(parse_whole(words.next(), "number of rows", 0, largest_order));
  if (!header.vector)
    header.cols = static_cast<Index>(parse_whole(words.next(), "number of columns", 0, largest_order));
  check_shape(header.symmetry, header.rows, header.cols);
  header.entries =
      header.array ? array_entries(header) : parse_whole(words.next(), "number of entries", 0, most_entries);
  if (header.entries > most_entries) {
    throw Malformed{fmt::format("an array of {} entries is above the limit of {}", header.entries, most_entries)};
  }
  if (const auto extra = words.next(); !extra.empty()) {
    throw Malformed{fmt::format("the size line has an extra word, {}{}", quoted(extra),
                                header.array ? "; if the entries have indices, the format is coordinate" : "")};
  }
}

}  // namespace

bool has_market_banner(Lines& lines) {
  for (std::string_view rest = lines.peek(1 << 16); !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    if (after_banner(line)) return true;
    if (!Words(line).next().empty()) return false;
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  }
  return false;
}

MarketHeader read_market_header(Lines& lines) {
  std::optional<std::string> banner;
  while (!banner) banner = after_banner(lines.next().value());
  MarketHeader header;
  const bool has_field = parse_banner(Words(*banner), header);
  std::optional<std::string_view> line = lines.next();
  for (; line && Words(*line).next().empty(); line = lines.next()) {
    if (line->starts_with("%%AMGX") || line->starts_with("%%NVAMG")) header.amgx_line = lower_case(*line);
  }
  if (!line) throw Malformed{"the file ends before its size line"};
  std::string size(*line);
  reconcile(header, has_field, size, words_ahead(lines));
  parse_size(Words(size), header);
  return header;
}

}  // namespace sluice::io
