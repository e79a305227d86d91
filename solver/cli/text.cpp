#include "text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numeric>

#include "arguments.hpp"

namespace sluice::cli {
namespace {

/// Three digits, and the first of the units that keeps them below 1000.
std::string in_units(double amount, double step, std::initializer_list<const char*> units) {
  const auto* unit = units.begin();
  for (; amount >= 999.5 && unit + 1 != units.end(); ++unit) amount /= step;
  return amount < 999.5 ? fmt::format("{:.3g} {}", amount, *unit) : fmt::format("{:.0f} {}", amount, *unit);
}

/// The bytes of the printable character that `text` starts with, or 0.
std::size_t printable_character(std::string_view text) {
  const auto byte = [&](std::size_t k) { return static_cast<unsigned char>(text[k]); };
  if (byte(0) < 0x80) return byte(0) >= ' ' && byte(0) != 0x7F ? 1 : 0;
  const std::size_t size = byte(0) >= 0xF0 ? 4 : byte(0) >= 0xE0 ? 3 : 2;
  if (byte(0) < 0xC0 || byte(0) > 0xF4 || text.size() < size) return 0;
  std::uint32_t code = byte(0) & (0x7F >> size);
  for (std::size_t k = 1; k < size; ++k) {
    if ((byte(k) & 0xC0) != 0x80) return 0;
    code = code << 6 | (byte(k) & 0x3F);
  }
  constexpr std::array<std::uint32_t, 3> least = {0xA0, 0x800, 0x10000};
  const bool unassigned = (code >= 0xD800 && code < 0xE000) || code == 0xFFFE || code == 0xFFFF || code > 0x10FFFF;
  return code >= least[size - 2] && !unassigned ? size : 0;
}

/// How many characters must be put in, taken out or replaced to make `a` into `b`.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (c == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

int parse_count(std::string_view word, int least, int most) {
  int count = 0;
  const auto [end, status] = std::from_chars(word.begin(), word.end(), count);
  if (status == std::errc() && end == word.end() && count >= least && count <= most) return count;
  throw UsageError(fmt::format("'{}' is not a whole number from {} to {}", word, least, most));
}

double parse_fraction(std::string_view word) {
  double fraction = 0;
  const auto [end, status] = std::from_chars(word.begin(), word.end(), fraction);
  if (status == std::errc() && end == word.end() && fraction >= 0 && fraction <= 1) return fraction;
  throw UsageError(fmt::format("'{}' is not a number from 0 to 1", word));
}

std::int64_t parse_bytes(std::string_view word) {
  double amount = 0;
  std::string unit;
  for (const char* c = std::from_chars(word.begin(), word.end(), amount).ptr; c != word.end(); ++c) {
    if (*c != ' ') unit += static_cast<char>(std::toupper(static_cast<unsigned char>(*c)));
  }
  const std::size_t power = unit.empty() ? std::string::npos : std::string_view("BKMGT").find(unit[0]);
  if (power != std::string::npos && (unit.size() == 1 || unit.substr(1) == "B" || unit.substr(1) == "IB")) {
    const double bytes = std::ldexp(amount, 10 * static_cast<int>(power));
    if (bytes >= 1 && bytes < 0x1p62) return static_cast<std::int64_t>(bytes);
  }
  throw UsageError(fmt::format("'{}' is not a size with a unit, such as 512MiB or 1.5GiB", word));
}

std::string grouped(std::int64_t number) {
  return number < 1000 ? std::to_string(number) : fmt::format("{},{:03}", grouped(number / 1000), number % 1000);
}

std::string counted(std::int64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(number), noun, number == 1 ? "" : "s");
}

std::string duration(double seconds) { return in_units(seconds * 1e6, 1000, {"us", "ms", "s"}); }
std::string memory(double bytes) { return in_units(bytes, 1024, {"B", "KiB", "MiB", "GiB", "TiB"}); }
std::string flops(double count) { return in_units(count, 1000, {"flop", "kflop", "Mflop", "Gflop", "Tflop", "Pflop"}); }

std::string printable(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const std::size_t size = printable_character(text);
    plain +=
        size > 0 ? std::string(text.substr(0, size)) : fmt::format("\\x{:02X}", static_cast<unsigned char>(text[0]));
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return plain;
}

std::string closest(std::string_view word, const std::vector<std::string>& candidates) {
  std::string best;
  std::size_t least = word.size() > 4 ? 3 : 2;
  for (const std::string& candidate : candidates) {
    const bool abbreviated = word.size() > 3 && candidate.starts_with(word);
    const std::size_t distance = std::min<std::size_t>(edit_distance(word, candidate), abbreviated ? 1 : least);
    if (distance < least) {
      least = distance;
      best = candidate;
    }
  }
  return best;
}

}  // namespace sluice::cli
