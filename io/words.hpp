// The words and numbers of a line, as programs and people write them. No locale plays a part.
#pragma once

#include <complex>
#include <cstdint>
#include <string>
#include <string_view>

namespace sluice::io {

inline constexpr std::size_t npos = std::string_view::npos;

/// Splits a line at white space. A word that starts with '%' or '#' starts a comment, which ends the line.
/// A spreadsheet's error value, such as #N/A, is a word though.
class Words {
 public:
  explicit Words(std::string_view line) : rest_(line) {}

  /// Empty at the end.
  std::string_view next();
  /// Takes a real and an imaginary part, or Fortran's "(re, im)". Throws `Malformed` if they are not there.
  std::complex<double> next_complex();

 private:
  std::string_view rest_;
};

int count_words(std::string_view line);

/// The nearest double. Throws `Malformed` unless the whole word is one finite number.
double parse_real(std::string_view word);

/// Whether the word ends as a complex number does in MATLAB, Python and spreadsheets: 1.5-2i, or 3j.
bool has_imaginary_unit(std::string_view word);

/// Such a number, or a real one. Throws as `parse_real` does.
std::complex<double> parse_complex(std::string_view word);

/// A whole number from `least` to `most`, also if written as 3.0 or 3e0. `what` names it in the `Malformed` thrown.
std::int64_t parse_whole(std::string_view word, std::string_view what, std::int64_t least, std::int64_t most);

std::string lower_case(std::string_view word);

/// A word from a file, made short and safe for a message.
std::string quoted(std::string_view word);

}  // namespace sluice::io
