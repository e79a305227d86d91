#include "words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "lines.hpp"

namespace sluice::io {
namespace {

constexpr std::string_view digits = "0123456789";

/// The bytes of the white space at the start of `text`. Web pages leave no-break spaces, and DOS a final Ctrl-Z.
std::size_t space_at(std::string_view text) {
  const char c = text.front();
  if (c == ' ' || (c >= '\t' && c <= '\r') || c == '\x1A') return 1;
  return c == '\xC2' && text.starts_with("\xC2\xA0") ? 2 : 0;
}

/// Whether the text starts with what a spreadsheet writes for a cell without a value, in any language: #N/A, #DIV/0!,
/// #NAME?, #WERT! and the like. A comment that starts in this way goes on with more words.
bool starts_with_cell_error(std::string_view text) {
  if (!text.starts_with('#')) return false;
  const std::size_t end = std::min(text.find_first_of(" \t\r,;"), text.size());
  const std::string_view name = text.substr(1, end - 1);
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto is_letter = [](char c) { return (c >= 'A' && c <= 'Z') || static_cast<unsigned char>(c) >= 0x80; };
  if (name.size() < 2 || !is_letter(name.front()) || std::ranges::any_of(name, is_lower)) return false;
  const std::size_t more = text.find_first_not_of(" \t\r", end);
  if (more != npos && (is_lower(text[more]) || is_letter(text[more]))) return name == "N/A";
  constexpr std::array unmarked = {"NA", "NV", "YOK", "GETTING_DATA", "HI\xC3\x81NYZIK", "NEN\xC3\x8D_K_DISPOZICI"};
  return name.ends_with('!') || name.ends_with('?') || (name.size() <= 5 && name.find('/') != npos) ||
         std::ranges::find(unmarked, name) != unmarked.end();
}

/// Rewrites the signs and exponents of Fortran and of typeset text in the form that `from_chars` takes.
std::string standard_form(std::string_view word) {
  constexpr std::string_view typeset_minus = "\xE2\x88\x92";
  std::string text;
  for (std::size_t k = 0; k < word.size(); ++k) {
    if (word.substr(k).starts_with(typeset_minus)) {
      text += '-';
      k += typeset_minus.size() - 1;
    } else {
      text += std::string_view("EdDqQ").find(word[k]) == npos ? word[k] : 'e';
    }
  }
  if (text.starts_with('+') && !text.starts_with("+-")) text.erase(0, 1);
  // Fortran drops the letter to make room for an exponent of three digits: 0.1234-100.
  const std::size_t sign = text.find_last_not_of(digits);
  const bool bare_exponent = sign != npos && sign + 4 == text.size() && (text[sign] == '+' || text[sign] == '-');
  if (bare_exponent && text.find('.') < sign && text.find('e') == npos) text.insert(sign, 1, 'e');
  return text;
}

/// Whether a number that no double can hold is too large, rather than too small.
bool overflows(std::string_view text) {
  const std::string_view mantissa = text.substr(0, text.find('e'));
  const auto point = static_cast<double>(std::min(mantissa.find('.'), mantissa.size()));
  double exponent = 0;
  for (const char c : text.substr(mantissa.size())) {
    if (digits.find(c) != npos) exponent = 10 * exponent + (c - '0');
  }
  if (text.find("e-") != npos) exponent = -exponent;
  return point - static_cast<double>(mantissa.find_first_of("123456789")) + exponent > 0;
}

[[noreturn]] void refuse_number(std::string_view word, bool starts_well) {
  if (word.starts_with('#') || word.starts_with("Err:")) {
    throw Malformed{quoted(word) + " is a spreadsheet's mark for a missing or failed value; put a number in its place"};
  }
  const std::size_t comma = word.find(',');
  const bool between_digits = comma != npos && word.find_first_not_of("0123456789+-eEdD", comma + 1) == npos &&
                              comma + 1 < word.size() && word.find('.') == npos;
  if (between_digits) {
    throw Malformed{quoted(word) + " has a decimal comma; write numbers with a point, and separate them with spaces"};
  }
  if (word.find_first_of(",;") != npos) {
    throw Malformed{quoted(word) + " has a comma or a semicolon; separate numbers with spaces, and group no digits"};
  }
  throw Malformed{quoted(word) + (starts_well ? " is only partly a number" : " is not a number")};
}

}  // namespace

std::string_view Words::next() {
  while (!rest_.empty() && space_at(rest_) > 0) rest_.remove_prefix(space_at(rest_));
  if (rest_.starts_with('%') || (rest_.starts_with('#') && !starts_with_cell_error(rest_))) rest_ = {};
  std::size_t size = 0;
  while (size < rest_.size() && space_at(rest_.substr(size)) == 0) ++size;
  const std::string_view word = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return word;
}

std::complex<double> Words::next_complex() {
  const std::string_view first = next();
  if (!first.starts_with('(')) {
    const std::string_view second = next();
    const double real = first.empty() ? 0 : parse_real(first);
    if (second.empty()) throw Malformed{"a complex value needs a real and an imaginary part"};
    return {real, parse_real(second)};
  }
  std::string pair(first);
  while (!pair.ends_with(')')) {
    const std::string_view more = next();
    if (more.empty()) throw Malformed{"the bracket of a complex value is not closed"};
    pair.append(" ").append(more);
  }
  const std::size_t comma = std::min(pair.find(','), pair.size() - 1);
  pair.front() = pair[comma] = pair.back() = ' ';
  Words real(std::string_view(pair).substr(0, comma)), imag(std::string_view(pair).substr(comma));
  const std::string_view re = real.next(), im = imag.next();
  if (re.empty() || im.empty() || !real.next().empty() || !imag.next().empty()) {
    throw Malformed{"a complex value in brackets must read (real, imaginary)"};
  }
  return {parse_real(re), parse_real(im)};
}

int count_words(std::string_view line) {
  int count = 0;
  for (Words words(line); !words.next().empty();) ++count;
  return count;
}

double parse_real(std::string_view word) {
  if (word.empty()) throw Malformed{"a number is missing"};
  double value = 0;
  const auto direct = std::from_chars(word.begin(), word.end(), value);
  if (direct.ptr == word.end() && direct.ec == std::errc() && std::isfinite(value)) return value;

  const std::string text = standard_form(word);
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (end != text.data() + text.size() || text.empty()) refuse_number(word, end != text.data());
  if (status == std::errc::result_out_of_range) {
    if (overflows(text)) throw Malformed{quoted(word) + " overflows double precision; scale the system"};
    return text.starts_with('-') ? -0.0 : 0.0;
  }
  if (!std::isfinite(value)) throw Malformed{quoted(word) + " is not finite: NaN and infinity cannot be solved for"};
  return value;
}

bool has_imaginary_unit(std::string_view word) {
  return word.size() > 1 && (word.ends_with('i') || word.ends_with('j')) &&
         (word[word.size() - 2] == '.' || digits.find(word[word.size() - 2]) != npos);
}

std::complex<double> parse_complex(std::string_view word) {
  if (!has_imaginary_unit(word)) return parse_real(word);
  word.remove_suffix(1);
  // The imaginary part starts at the last sign that is not an exponent's.
  std::size_t sign = word.find_last_of("+-");
  if (sign != npos && sign > 0 && std::string_view("eEdD").find(word[sign - 1]) != npos)
    sign = word.find_last_of("+-", sign - 1);
  if (sign == npos || sign == 0) return {0, parse_real(word)};
  return {parse_real(word.substr(0, sign)), parse_real(word.substr(sign))};
}

std::int64_t parse_whole(std::string_view word, std::string_view what, std::int64_t least, std::int64_t most) {
  if (word.empty()) throw Malformed{fmt::format("the {} is missing", what)};
  const double value = parse_real(word);
  if (value != std::floor(value)) throw Malformed{fmt::format("the {} {} is not a whole number", what, quoted(word))};
  if (value >= static_cast<double>(least) && value <= static_cast<double>(most))
    return static_cast<std::int64_t>(value);
  const bool zero_based = value == 0 && least == 1;
  throw Malformed{fmt::format("the {} {} is out of range: it must be from {} to {}{}", what, quoted(word), least, most,
                              zero_based ? "; if the file is zero-based, add 1 to every index" : "")};
}

std::string lower_case(std::string_view word) {
  std::string lower(word);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string quoted(std::string_view word) {
  constexpr std::size_t longest = 40;
  std::string text = "'";
  for (const char c : word.substr(0, longest)) {
    text += c >= ' ' && c <= '~' ? std::string(1, c) : fmt::format("\\x{:02X}", static_cast<unsigned char>(c));
  }
  return text + (word.size() > longest ? "...'" : "'");
}

}  // namespace sluice::io
