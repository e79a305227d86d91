#include "fortran.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "words.hpp"

namespace sluice::io {
namespace {

/// Walks along a format as Fortran does for one line, and notes the fields that it passes.
class FormatWalker {
 public:
  explicit FormatWalker(std::string_view format) : original_(format), text_(lower_case(format)) {
    std::erase(text_, ' ');
  }

  std::vector<FortranField> walk() {
    require(text_.size() <= longest_format && take("("));
    walk_group();
    require(at_ == text_.size() && !fields_.empty());
    return std::move(fields_);
  }

 private:
  static constexpr int longest_format = 100, most_columns = 100'000;

  void require(bool condition) const {
    if (!condition) throw Malformed{fmt::format("the Fortran format {} is not understood", quoted(original_))};
  }

  bool take(std::string_view word) {
    if (text_.compare(at_, word.size(), word) != 0) return false;
    at_ += word.size();
    return true;
  }

  std::optional<int> take_number() {
    std::optional<int> number;
    for (; text_[at_] >= '0' && text_[at_] <= '9'; ++at_) {
      number = 10 * number.value_or(0) + (text_[at_] - '0');
      require(*number <= most_columns);
    }
    return number;
  }

  /// From after an opening bracket to after its closing one.
  void walk_group() {
    while (!take(")")) {
      require(++steps_ <= most_columns);
      if (take(",")) continue;
      const bool negative = take("-");
      const int number = take_number().value_or(1);
      if (take("p")) {
        scale_ = negative ? -number : number;
        continue;
      }
      require(!negative && number > 0);
      const std::size_t item = at_;
      for (int repeat = 0; repeat < number; ++repeat) {
        at_ = item;
        walk_item();
        require(++steps_ <= most_columns && column_ <= most_columns);
      }
    }
  }

  void walk_item() {
    if (take("(")) return walk_group();
    if (take("x")) {
      ++column_;
      return;
    }
    const bool whole = take("i");
    require(whole || take("es") || take("en") || take("e") || take("d") || take("f") || take("g"));
    const int width = take_number().value_or(0);
    const int decimals = take(".") ? take_number().value_or(0) : 0;
    require(width > 0 && (!take("e") || take_number()));
    fields_.push_back({column_, width, whole ? 0 : decimals, whole ? 0 : scale_});
    column_ += width;
  }

  std::string_view original_;
  std::string text_;
  std::size_t at_ = 0;
  int column_ = 0;
  int scale_ = 0;
  int steps_ = 0;
  std::vector<FortranField> fields_;
};

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

std::string_view columns(std::string_view line, std::size_t start, std::size_t end) {
  return trimmed(line.substr(std::min(start, line.size()), end - start));
}

}  // namespace

std::vector<FortranField> parse_fortran_format(std::string_view format) { return FormatWalker(format).walk(); }

/// Not every writer keeps to the widths that it declares. So blanks divide a line if they make the right number of
/// words of it, and columns do if not, because numbers may touch.
void FortranReader::split_line() {
  std::optional<std::string_view> line = lines_.next();
  while (line && trimmed(*line).empty()) line = lines_.next();
  if (!line)
    throw Malformed{
        fmt::format("too few entries: the file ends {} short of its last {}; it may be truncated", left_, what_)};
  line_ = *line;
  for (std::size_t k = 1; k < line_.size(); ++k) {  // Old compilers write 1.0E 05 for 1.0E+05.
    if (line_[k] == ' ' && (line_[k - 1] == 'E' || line_[k - 1] == 'D')) line_[k] = '+';
  }
  const std::size_t count = std::min<std::size_t>(left_, fields_.size());
  words_.clear();
  taken_ = 0;
  Words words(line_);
  for (auto word = words.next(); !word.empty() && words_.size() <= count; word = words.next()) words_.push_back(word);
  if (words_.size() != count) split_by_columns(count);
}

void FortranReader::split_by_columns(std::size_t count) {
  constexpr std::size_t card_label = 72;  // From this column on, a punched card may have a serial number.
  words_.clear();
  std::size_t end = 0;
  bool fits = true;
  for (const FortranField& field : fields_) {
    if (words_.size() == count) break;
    fits = fits && columns(line_, end, field.start).empty();
    end = field.start + field.width;
    words_.push_back(columns(line_, field.start, end));
    fits = fits && !words_.back().empty();
  }
  const std::size_t format_end = fields_.back().start + fields_.back().width;
  if (fits && columns(line_, end, format_end <= card_label ? card_label : line_.size() + end).empty()) return;
  throw Malformed{fmt::format(
      "the line does not have the {} numbers that its format and the header call for, each a {}", count, what_)};
}

std::string_view FortranReader::next_word() {
  if (taken_ == words_.size()) split_line();
  --left_;
  return words_[taken_++];
}

std::int64_t FortranReader::next_whole(std::int64_t least, std::int64_t most) {
  return parse_whole(next_word(), what_, least, most);
}

double FortranReader::next_real() {
  const std::string_view word = next_word();
  const FortranField& field = fields_[taken_ - 1];
  const double plain = parse_real(word);
  const std::size_t exponent = word.find_first_of("EeDdQq+-", 1);
  const int shift = (word.find('.') == npos ? field.decimals : 0) + (exponent == npos ? field.scale : 0);
  if (shift == 0 || plain == 0) return plain;
  shifted_ = true;
  const double power = exponent == npos ? 0 : parse_real(word.substr(word.find_first_of("+-0123456789", exponent)));
  return parse_real(fmt::format("{}e{:.0f}", word.substr(0, exponent), power - shift));
}

}  // namespace sluice::io
