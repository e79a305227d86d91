#include "cells.hpp"

#include <algorithm>

#include "words.hpp"

namespace sluice::io {
namespace {

/// A comma separates only if it ends the first cell. Later in a line of blanks it is a decimal comma, and refused.
char separator_in(std::string_view line) {
  if (line.find(';') != npos) return ';';
  const std::size_t comma = line.find(',');
  Words first(line.substr(0, comma));
  first.next();
  return comma != npos && first.next().empty() ? ',' : ' ';
}

std::string_view unquoted(std::string_view cell) {
  return cell.size() >= 2 && cell.starts_with('"') && cell.ends_with('"') ? cell.substr(1, cell.size() - 2) : cell;
}

/// Titles such as "2024 model" have a number too, but not two. A row with one spoilt cell must not pass for a title.
bool starts_with_numbers(std::span<const std::string_view> cells) {
  const auto is_numeric = [](std::string_view cell) {
    return cell.starts_with('#') ||
           (cell.find_first_of("0123456789+-.") == 0 && cell.find_first_of("0123456789") != npos);
  };
  return std::ranges::count_if(cells.first(std::min<std::size_t>(cells.size(), 3)), is_numeric) >= 2;
}

/// Such as 12,500, and unlike 0,125 or 12,5.
bool may_group_thousands(std::string_view cell) {
  cell.remove_prefix(cell.find_first_not_of("+-"));
  const std::size_t comma = cell.find(',');
  return comma >= 1 && comma <= 3 && cell[0] != '0' && cell.size() == comma + 4 &&
         cell.find_first_not_of("0123456789,") == npos;
}

}  // namespace

std::span<const std::string_view> Cells::with_decimal_points() {
  if (separator_ != ';') return cells_;
  std::size_t bytes = 0;
  for (const std::string_view cell : cells_) bytes += cell.size();
  rewritten_.resize(bytes);
  char* next = rewritten_.data();
  for (std::string_view& cell : cells_) {
    has_points_ = has_points_ || cell.find('.') != npos;
    if (std::ranges::count(cell, ',') != 1) continue;
    has_commas_ = true;
    commas_may_group_ = commas_may_group_ && may_group_thousands(cell);
    std::ranges::replace_copy(cell, next, ',', '.');
    cell = {next, cell.size()};
    next += cell.size();
  }
  if (has_points_ && has_commas_) {
    throw Malformed{
        "the numbers have both points and commas; use one of them as the decimal mark, and group no digits"};
  }
  return cells_;
}

bool Cells::has_decimal_commas() const {
  if (!has_commas_ || !commas_may_group_) return has_commas_;
  throw Malformed{"three digits follow each comma, so it may be a decimal comma or group thousands; write a point"};
}

void Cells::split(std::string_view line) {
  cells_.clear();
  for (std::size_t begin = 0; begin <= line.size();) {
    const std::size_t end = separator_ == ' ' ? line.size() : std::min(line.find(separator_, begin), line.size());
    Words words(line.substr(begin, end - begin));
    const std::size_t before = cells_.size();
    for (auto word = words.next(); !word.empty(); word = words.next()) cells_.push_back(unquoted(word));
    if (cells_.size() == before && before > 0) cells_.emplace_back();
    begin = end + 1;
  }
  while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
}

std::vector<std::string> Cells::words_of_title(std::string_view line) {
  separator_ = line.find(';') != npos ? ';' : line.find(',') != npos ? ',' : ' ';
  split(line);
  std::vector<std::string> words(separator_ != ' ' && line.starts_with(separator_) ? 1 : 0);
  std::ranges::transform(cells_, std::back_inserter(words), lower_case);
  return words;
}

std::optional<std::string_view> Cells::after_comments() {
  std::optional<std::string_view> line = lines_.next();
  for (; line && Words(*line).next().empty(); line = lines_.next()) {
    const std::size_t text = line->find_first_not_of(" \t%#");
    if (text != npos) last_comment_ = words_of_title(line->substr(text));
  }
  return line;
}

std::span<const std::string_view> Cells::first_row() {
  constexpr int most_titles = 8;
  for (int titles = 0; titles <= most_titles; ++titles) {
    const std::optional<std::string_view> line = after_comments();
    if (!line) break;
    separator_ = separator_in(*line);
    split(*line);
    if (separator_ == ' ' && !starts_with_numbers(cells_) && line->find(',') != npos) {  // a spoilt first cell
      separator_ = ',';
      split(*line);
    }
    if (starts_with_numbers(cells_)) return with_decimal_points();
    if (cells_.size() == 1 && cells_[0].find_first_not_of("0123456789") == npos) break;  // a length, or a vector
    if (!cells_.empty()) titles_.push_back(words_of_title(*line));
  }
  return {};
}

std::span<const std::string_view> Cells::next_row() {
  while (const std::optional<std::string_view> line = lines_.next_content()) {
    split(*line);
    if (!cells_.empty()) return with_decimal_points();
  }
  return {};
}

}  // namespace sluice::io
