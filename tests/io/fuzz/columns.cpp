#include "target.hpp"

void sluice::io::fuzz::parse(std::string_view bytes) {
  constexpr Index length = 4;
  const Dense vectors = parse_vectors(bytes, "input", {length, bytes.size() % 2 == 0});
  require(vectors.rows == length && vectors.cols > 0 && vectors.entries() == std::int64_t{length} * vectors.cols);
}
