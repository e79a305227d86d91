// What the tests of the readers share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <iterator>

#include "sluice/io/read.hpp"

namespace sluice::io {

using namespace std::complex_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

using Rows = std::vector<std::vector<std::complex<double>>>;

inline Rows rows_of(const Dense& matrix) {
  Dense complex = matrix;
  complex.make_complex();
  Rows rows(matrix.rows);
  for (std::int64_t k = 0; k < matrix.entries(); ++k) {
    rows[k % matrix.rows].push_back(complex.view<std::complex<double>>()[k]);
  }
  return rows;
}

inline Rows rows_of(const Contents& contents) { return rows_of(to_dense(contents.matrix)); }

/// Reads bytes as the file "A".
inline Rows rows_in(std::string_view bytes) { return rows_of(parse_matrix(bytes, "A")); }

/// The message with which the file "A" is refused.
inline std::string refusal(std::string_view bytes, const ParallelFor& parallel_for = serial_for) {
  try {
    parse_matrix(bytes, "A", parallel_for);
    return "accepted";
  } catch (const ReadError& error) {
    return error.what();
  }
}

inline auto says(const std::string& place, const std::string& cause) {
  return AllOf(StartsWith(place + ": "), HasSubstr(cause));
}

/// A Matrix Market file, from the words of its banner on.
inline std::string market(const std::string& rest) { return "%%MatrixMarket matrix " + rest; }

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

inline std::string bytes_of(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace sluice::io
