// Numbers in the fixed columns of a Fortran format, such as (16I5) or (1P,4(1X,E19.12)).
#pragma once

#include <vector>

#include "lines.hpp"

namespace sluice::io {

/// Where one number stands on a line.
struct FortranField {
  int start = 0;
  int width = 0;
  int decimals = 0;  ///< Of a number that is written without a point.
  int scale = 0;     ///< The power of ten that divides a number written without an exponent.
};

/// The fields of one line. Throws `Malformed`.
std::vector<FortranField> parse_fortran_format(std::string_view format);

/// Reads one list of numbers, which starts on a new line.
class FortranReader {
 public:
  /// `what` names one number of the list, in messages.
  FortranReader(Lines& lines, std::string_view format, std::int64_t count, const char* what)
      : lines_(lines), fields_(parse_fortran_format(format)), left_(count), what_(what) {}

  std::int64_t next_whole(std::int64_t least, std::int64_t most);
  double next_real();

  /// Whether the format has moved the point of some number from where it seems to be.
  bool shifted() const { return shifted_; }

 private:
  std::string_view next_word();
  void split_line();
  void split_by_columns(std::size_t count);

  Lines& lines_;
  std::vector<FortranField> fields_;
  std::int64_t left_;
  const char* what_;
  std::string line_;
  std::vector<std::string_view> words_;
  std::size_t taken_ = 0;
  bool shifted_ = false;
};

}  // namespace sluice::io
