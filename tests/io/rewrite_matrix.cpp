// Prints a file's matrix as general Matrix Market text or, given a second argument, its right-hand sides.
#include <cstdio>

#include "sluice/io/read.hpp"
#include "sluice/io/write.hpp"

int main(int argc, char** argv) {
  using namespace sluice::io;
  try {
    const MatrixFile file = read_matrix(argc > 1 ? argv[1] : "-");
    OutputFile output("-");
    write_matrix(output, argc > 2 ? file.right_hand_sides.value().matrix : file.matrix);
    output.commit();
    return 0;
  } catch (const ReadError& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
