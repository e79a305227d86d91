#include "target.hpp"

void sluice::io::fuzz::parse(std::string_view bytes) { check(parse_matrix(bytes, "input")); }
