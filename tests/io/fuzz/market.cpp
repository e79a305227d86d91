#include "target.hpp"

void sluice::io::fuzz::parse(std::string_view bytes) {
  constexpr std::string_view mark = "%%MatrixMarket";
  check(parse_matrix(std::string(bytes.starts_with(mark) ? "" : mark).append(bytes), "input"));
}
