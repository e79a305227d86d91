// Newton's method for -u'' = exp(u) on (0, 1), with u = 0 at both ends: one analysis, and a refactorization a step.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <sluice/sluice.hpp>
#include <vector>

int main() {
  const int n = 999;
  const double h2 = std::pow(1.0 / (n + 1), 2);

  // The Jacobian as triplets. Its diagonal comes first, because only that changes.
  std::vector<int> rows, cols;
  for (int i = 0; i < n; ++i) {
    rows.push_back(i);
    cols.push_back(i);
  }
  for (int i = 1; i < n; ++i) {
    rows.insert(rows.end(), {i, i - 1});
    cols.insert(cols.end(), {i - 1, i});
  }
  std::vector<double> jacobian(rows.size(), -1), u(n), step(n);

  sluice::Solver<double> solver;
  for (int iteration = 0; iteration < 5; ++iteration) {
    for (int i = 0; i < n; ++i) {
      jacobian[i] = 2 - h2 * std::exp(u[i]);
      step[i] = (i > 0 ? u[i - 1] : 0) - 2 * u[i] + (i < n - 1 ? u[i + 1] : 0) + h2 * std::exp(u[i]);
    }
    if (iteration == 0) {
      solver.analyze(sluice::Pattern::triplets(n, rows, cols), jacobian);
      solver.factor(jacobian);
    } else {
      solver.refactor(jacobian);
    }
    const sluice::Accuracy accuracy = solver.solve(step, step);
    std::transform(u.begin(), u.end(), step.begin(), u.begin(), std::plus());
    std::printf("u(1/2) = %.10f, backward error %.1e\n", u[n / 2], accuracy.componentwise_error);
  }
  return std::abs(u[n / 2] - 0.1405392) < 1e-6 ? 0 : 1;  // The value of the exact solution.
}
