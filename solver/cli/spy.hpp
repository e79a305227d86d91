#pragma once

#include <algorithm>

#include "output.hpp"

namespace sluice::cli {

/// An SVG picture of a square matrix beside its factors, of which `density` says how full each of cells x cells is.
std::string spy_picture(const std::string& name, const io::Csr& matrix, int cells, const std::vector<float>& density,
                        const Statistics& statistics);

/// Pictures the matrix that `solver` has analyzed, if the file is wanted.
template <class T>
void write_spy(Output& spy, const std::string& name, const io::Csr& matrix, Solver<T>& solver) {
  spy.write([&](io::OutputFile& file) {
    const int cells = std::clamp(matrix.rows, 1, 200);
    file.write(spy_picture(name, matrix, cells, solver.factor_density(cells), solver.statistics()));
  });
}

}  // namespace sluice::cli
