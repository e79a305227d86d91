#include "lines.hpp"

#include <algorithm>
#include <memory>

#include "sluice/io/read.hpp"
#include "words.hpp"

namespace sluice::io {
namespace {

using namespace std::string_view_literals;

void append_utf8(std::string& text, unsigned unit) {
  if (unit < 0x80) {
    text += static_cast<char>(unit);
  } else if (unit < 0x800) {
    text += {static_cast<char>(0xC0 | unit >> 6), static_cast<char>(0x80 | (unit & 0x3F))};
  } else {
    text += {static_cast<char>(0xE0 | unit >> 12), static_cast<char>(0x80 | (unit >> 6 & 0x3F)),
             static_cast<char>(0x80 | (unit & 0x3F))};
  }
}

Stream from_utf16(Stream bytes, bool big_endian) {
  const auto input = std::make_shared<Stream>(std::move(bytes));
  const auto source = [input, big_endian, text = std::string()](char* buffer, std::size_t room) mutable {
    if (text.empty()) {
      const std::string_view units = input->peek(1 << 12);
      if (units.size() % 2 != 0) throw ReadError(input->name(), "the UTF-16 text is truncated inside a character");
      const auto byte = [&](std::size_t k) -> unsigned { return static_cast<unsigned char>(units[k]); };
      for (std::size_t k = 0; k < units.size(); k += 2) {
        append_utf8(text, big_endian ? byte(k) << 8 | byte(k + 1) : byte(k + 1) << 8 | byte(k));
      }
      input->skip(units.size());
    }
    const std::size_t size = text.copy(buffer, room);
    text.erase(0, size);
    return size;
  };
  return {input->name(), source};
}

Stream from_carriage_returns(Stream text) {
  const auto input = std::make_shared<Stream>(std::move(text));
  const auto source = [input](char* buffer, std::size_t room) {
    const std::size_t size = input->read(buffer, room);
    std::replace(buffer, buffer + size, '\r', '\n');
    return size;
  };
  return {input->name(), source, input->known_size()};
}

Stream decode(Stream text) {
  // UTF-16 without a byte-order mark shows itself by the zero half of each ASCII character.
  const std::string head(text.peek(4));
  const auto zeros_at = [&](int k) {
    return head.size() == 4 && !head[k] && !head[k + 2] && head[1 - k] && head[3 - k];
  };
  const bool big_endian = head.starts_with("\xFE\xFF") || zeros_at(0);
  if (big_endian || head.starts_with("\xFF\xFE") || zeros_at(1)) text = from_utf16(std::move(text), big_endian);
  while (text.peek(3) == "\xEF\xBB\xBF") text.skip(3);

  const std::string_view start = text.peek(1 << 16);
  const std::size_t ending = start.find_first_of("\r\n");
  const std::size_t after = start.find_first_not_of('\r', ending);
  if (after != std::string_view::npos && start[after] != '\n') return from_carriage_returns(std::move(text));
  return text;
}

}  // namespace

Lines::Lines(Stream bytes) : text_(decode(std::move(bytes))) {}

std::optional<std::string_view> Lines::take_line() {
  for (std::size_t size = 256; size <= longest_line; size *= 4) {
    const std::string_view ahead = text_.peek(size);
    if (ahead.empty()) return std::nullopt;
    const std::size_t end = ahead.find('\n');
    if (end == std::string_view::npos && ahead.size() == size) continue;
    text_.skip(end == std::string_view::npos ? ahead.size() : end + 1);
    return ahead.substr(0, end);
  }
  throw Malformed{"the line is longer than the limit of 64 MiB"};
}

std::optional<std::string_view> Lines::next() {
  ++number_;
  std::optional<std::string_view> line = take_line();
  if (!line) --number_;
  while (line && line->ends_with('\r')) line->remove_suffix(1);
  return line;
}

std::optional<std::string_view> Lines::next_content() {
  std::optional<std::string_view> line = next();
  while (line && Words(*line).next().empty()) line = next();
  return line;
}

std::string_view Lines::next_block(std::vector<char>& buffer, std::size_t size) {
  buffer.resize(std::max(buffer.size(), size));
  size = text_.read(buffer.data(), size);
  if (size == 0) return {};
  if (buffer[size - 1] == '\n') return {buffer.data(), size};
  const std::string_view rest = take_line().value_or(""sv);
  buffer.resize(std::max(buffer.size(), size + rest.size() + 1));
  size += rest.copy(buffer.data() + size, rest.size());
  buffer[size++] = '\n';
  return {buffer.data(), size};
}

std::string Lines::place(std::int64_t line) const {
  return text_.name() + ":" + std::to_string(std::max<std::int64_t>(line, 1));
}

}  // namespace sluice::io
