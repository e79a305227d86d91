// Reads "ROWS COLUMNS ENTRIES" and the triplets from standard input, and solves for a vector of ones.
#include <algorithm>
#include <cmath>
#include <iostream>
#include <sluice/sluice.hpp>

int main() {
  std::size_t order = 0, entries = 0;
  std::cin >> order >> order >> entries;
  std::vector<int> rows(entries), cols(entries);
  std::vector<double> values(entries), x(order);
  for (std::size_t k = 0; k < entries && std::cin >> rows[k] >> cols[k] >> values[k]; ++k) {
    --cols[k];
    x[--rows[k]] += values[k];
  }

  sluice::Solver<double> solver;
  solver.analyze(sluice::Pattern::triplets(order, rows, cols), values);
  solver.factor(values);
  std::cout << "C++: order " << order << ", backward error " << solver.solve(x, x).componentwise_error << '\n';
  return std::cin && std::all_of(x.begin(), x.end(), [](double entry) { return std::abs(entry - 1) < 1e-6; }) ? 0 : 1;
}
