#include "sluice/io/write.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace sluice::io {
namespace {

/// Writes lines of numbers, each in the shortest form that reads back to the same bits.
class NumberWriter {
 public:
  explicit NumberWriter(OutputFile& file) : file_(file) {}

  template <class Number>
  void put(Number number) {
    end_ = std::to_chars(end_, buffer_.data() + buffer_.size(), number).ptr;
    *end_++ = ' ';
  }

  void put_value_and_end_line(const Values& matrix, std::int64_t k) {
    for (int part = 0; part < matrix.width(); ++part) put(matrix.values[k * matrix.width() + part]);
    end_[-1] = '\n';
    if (end_ - buffer_.data() > batch) flush();
  }

  void flush() {
    file_.write({buffer_.data(), end_});
    end_ = buffer_.data();
  }

 private:
  static constexpr int batch = 1 << 18, longest_line = 128;

  OutputFile& file_;
  std::vector<char> buffer_ = std::vector<char>(batch + longest_line);
  char* end_ = buffer_.data();
};

void write_banner(OutputFile& file, std::string_view format, const Values& matrix, std::string_view comment) {
  file.write(fmt::format("%%MatrixMarket matrix {} {} general\n", format, matrix.complex ? "complex" : "real"));
  if (comment.empty()) return;
  std::string line(comment);
  const auto is_control = [](unsigned char c) { return c < ' '; };
  std::replace_if(line.begin(), line.end(), is_control, ' ');
  file.write("% " + line + "\n");
}

}  // namespace

void write_matrix(OutputFile& file, const Triplets& matrix, std::string_view comment) {
  write_banner(file, "coordinate", matrix, comment);
  file.write(fmt::format("{} {} {}\n", matrix.rows, matrix.cols, matrix.entries()));
  NumberWriter numbers(file);
  for (std::int64_t k = 0; k < matrix.entries(); ++k) {
    numbers.put(matrix.row[k] + 1);
    numbers.put(matrix.col[k] + 1);
    numbers.put_value_and_end_line(matrix, k);
  }
  numbers.flush();
}

void write_matrix(OutputFile& file, const Dense& matrix, std::string_view comment) {
  write_banner(file, "array", matrix, comment);
  file.write(fmt::format("{} {}\n", matrix.rows, matrix.cols));
  NumberWriter numbers(file);
  for (std::int64_t k = 0; k < matrix.entries(); ++k) numbers.put_value_and_end_line(matrix, k);
  numbers.flush();
}

}  // namespace sluice::io
