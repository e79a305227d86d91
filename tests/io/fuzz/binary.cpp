// PETSc's and NumPy's files, and SciPy's archives. MAT-files are left out, since their parser is matio's.
#include "target.hpp"

void sluice::io::fuzz::parse(std::string_view bytes) {
  if (bytes.find("IM") == std::string_view::npos && bytes.find("MI") == std::string_view::npos) {
    check(parse_matrix(bytes, "input"));
  }
}
