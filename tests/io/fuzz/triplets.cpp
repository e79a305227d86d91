#include "target.hpp"

void sluice::io::fuzz::parse(std::string_view bytes) {
  TripletHints hints;
  if (bytes.size() % 3 == 0) hints.index_base = static_cast<int>(bytes.size() % 2);
  if (bytes.size() % 5 != 0) hints.symmetry = static_cast<Symmetry>(bytes.size() % 5 - 1);
  check(parse_matrix(bytes, "input", serial_for, hints));
}
