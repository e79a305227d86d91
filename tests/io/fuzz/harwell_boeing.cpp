#include "target.hpp"

void sluice::io::fuzz::parse(std::string_view bytes) {
  // The title is ours, so that no input passes for another format.
  check(parse_matrix(std::string("title").append(bytes.substr(std::min(bytes.find('\n'), bytes.size()))), "input"));
}
