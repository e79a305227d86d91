#include "market_tail.hpp"

#include <fmt/core.h>

#include "words.hpp"

namespace sluice::io {

bool starts_appended_vector(std::string_view line, const MarketHeader& header) {
  if (header.array || header.rows != header.cols || Words(line).next().find_first_of("0123456789+-.") != 0)
    return false;
  return count_words(line) == 1 || (count_words(line) == 2 && header.field == Field::complex);
}

Contents read_appended_vector(Lines& lines, const MarketHeader& header) {
  const auto announces = [&](std::string_view part) { return header.amgx_line.find(part) != npos; };
  Contents vector;
  Triplets& b = vector.matrix;
  b.cols = 1;
  b.complex = header.field == Field::complex;
  std::optional<std::string_view> line = lines.next_content();
  vector.name = lines.name();
  vector.size_place = lines.place();
  vector.format = "appended vector";
  if (announces("diagonal") || (announces("solution") && !announces("rhs"))) {
    throw Malformed{"AmgX has appended a diagonal or a solution here; write the matrix whole, with only its rhs"};
  }

  const std::string length = std::to_string(header.rows);
  const bool has_length = line && count_words(*line) == 1 && Words(*line).next() == length;
  if (has_length) line = lines.next_content();
  for (; line && b.rows < header.rows; line = lines.next_content()) {
    Words words(*line);
    b.add(b.rows++, 0, b.complex ? words.next_complex() : parse_real(words.next()));
    if (!words.next().empty()) throw Malformed{"the entries have ended, and a right-hand side has one value on a line"};
  }
  if (b.rows < header.rows || (line && !announces("solution"))) {
    throw Malformed{fmt::format(
        "the entries are followed by {} numbers than a right-hand side of length {} has{}", line ? "more" : "fewer",
        header.rows, has_length && !line ? fmt::format("; if the first, {0}, is a value, write {0}.0", length) : "")};
  }
  lines.drain();
  return vector;
}

}  // namespace sluice::io
