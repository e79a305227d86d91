#pragma once

#include <optional>
#include <vector>

#include "stream.hpp"

namespace sluice::io {

inline constexpr std::size_t longest_line = 64 << 20;

/// What is wrong with a line, thrown by code that does not know which line it is.
struct Malformed {
  std::string cause;
};

/// The lines of a text, in UTF-8 whether it came as that or as UTF-16, and with any of the three line endings.
class Lines {
 public:
  explicit Lines(Stream bytes);
  /// For the rest of a text that has been decoded already, after so many lines.
  Lines(Stream text, std::int64_t lines_before) : text_(std::move(text)), number_(lines_before) {}

  /// The next line without its ending. The view lasts until the next call.
  std::optional<std::string_view> next();
  /// The same, passing over blank lines and comments.
  std::optional<std::string_view> next_content();
  /// The start of what is left, without taking it.
  std::string_view peek(std::size_t size) { return text_.peek(size); }

  /// Takes whole lines of about `size` bytes in all into `buffer`, and returns them, the last with a '\n' too.
  /// The caller counts them. Throws `Malformed` if the last is too long.
  std::string_view next_block(std::vector<char>& buffer, std::size_t size);

  /// The number of the line that `next` returned last.
  std::int64_t number() const { return number_; }
  const std::string& name() const { return text_.name(); }
  void drain() { text_.drain(); }
  std::int64_t known_size() const { return text_.known_size(); }

  /// "FILE:LINE".
  std::string place(std::int64_t line) const;
  std::string place() const { return place(number_); }

 private:
  std::optional<std::string_view> take_line();

  Stream text_;
  std::int64_t number_ = 0;
};

}  // namespace sluice::io
