#include "market_entries.hpp"

#include <charconv>
#include <cmath>
#include <cstring>

#include "words.hpp"

namespace sluice::io {
namespace {

struct Entry {
  Index row = 0;
  Index col = 0;
  std::complex<double> value = 1;
};

/// Reads the lines that programs write, quickly, and declines all others. The '\n' that ends the text stops each scan.
class PlainScanner {
 public:
  PlainScanner(const char* at, const char* end) : at_(at), end_(end) {}

  /// The start of the next line, or null if this line is not plain.
  const char* scan(const MarketHeader& header, Entry& entry) {
    if (!header.array && !index(header.rows, entry.row)) return nullptr;
    if (!header.array && !header.vector && !index(header.cols, entry.col)) return nullptr;
    double re = 1, im = 0;
    if (header.field != Field::pattern && !real(re)) return nullptr;
    if (header.field == Field::complex && !real(im)) return nullptr;
    if (header.field == Field::integer && re != std::floor(re)) return nullptr;
    entry.value = {re, im};
    skip_blanks();
    return *at_ == '\n' ? at_ + 1 : nullptr;
  }

 private:
  bool at_blank() const { return *at_ == ' ' || *at_ == '\t' || *at_ == '\r'; }
  bool at_word_end() const { return *at_ == '\n' || at_blank(); }
  void skip_blanks() {
    while (at_blank()) ++at_;
  }

  bool index(Index size, Index& result) {
    skip_blanks();
    const char* const start = at_;
    std::uint64_t number = 0;
    for (; *at_ >= '0' && *at_ <= '9'; ++at_) number = 10 * number + (*at_ - '0');
    result = static_cast<Index>(number - 1);
    return at_ - start <= 18 && number - 1 < static_cast<std::uint64_t>(size) && at_word_end();
  }

  bool real(double& result) {
    skip_blanks();
    const auto [end, status] = std::from_chars(at_, end_, result);
    at_ = end;
    return status == std::errc() && std::isfinite(result) && at_word_end();
  }

  const char* at_;
  const char* end_;
};

std::complex<double> parse_value(Words& words, Field field) {
  if (field == Field::pattern) return 1;
  if (field == Field::complex) return words.next_complex();
  const std::string_view word = words.next();
  if (word.empty()) throw Malformed{"the entry has no value; if none has, the banner's field must be pattern"};
  const double value = parse_real(word);
  if (field == Field::integer && value != std::floor(value)) {
    throw Malformed{quoted(word) + " is not an integer; change the banner's field from integer to real"};
  }
  return value;
}

/// Reads a line of any kind, and says what is wrong with it. False if it holds no entry.
bool parse_line(std::string_view line, const MarketHeader& header, Entry& entry) {
  if (Words(line).next().empty()) return false;
  Words words(line);
  if (!header.array) {
    entry.row = static_cast<Index>(parse_whole(words.next(), "row index", 1, header.rows) - 1);
    if (!header.vector) entry.col = static_cast<Index>(parse_whole(words.next(), "column index", 1, header.cols) - 1);
  }
  entry.value = parse_value(words, header.field);
  if (const auto extra = words.next(); !extra.empty()) {
    throw Malformed{"the " + name_of(header.field) + " entry is followed by an extra word, " + quoted(extra) +
                    "; put one entry on each line, and check the banner's format and field"};
  }
  return true;
}

void store(const Entry& entry, const MarketHeader& header, MarketPiece& piece) {
  if (header.array) {
    piece.entries.values.push_back(entry.value.real());
    if (piece.entries.complex) piece.entries.values.push_back(entry.value.imag());
    return;
  }
  if (header.symmetry != Symmetry::general) {
    if (entry.row == entry.col) check_diagonal(header.symmetry, entry.row, entry.value);
    piece.triangles.note(entry.row, entry.col, piece.lines);
  }
  piece.entries.add(entry.row, entry.col, entry.value);
}

}  // namespace

void MarketPiece::parse(const MarketHeader& header, std::int64_t most) noexcept {
  entries.row.clear();
  entries.col.clear();
  entries.values.clear();
  entries.complex = header.field == Field::complex;
  lines = 0;
  triangles = {};
  failure = nullptr;
  try {
    const char* const end = text.data() + text.size();
    for (const char* at = text.data(); at != end && most > 0;) {
      ++lines;
      Entry entry;
      if (const char* const next = PlainScanner(at, end).scan(header, entry)) {
        at = next;
      } else {
        const std::string_view line(at, static_cast<const char*>(std::memchr(at, '\n', end - at)));
        at += line.size() + 1;
        if (!parse_line(line, header, entry)) continue;
      }
      store(entry, header, *this);
      --most;
    }
  } catch (...) {
    failure = std::current_exception();
  }
}

}  // namespace sluice::io
