// Implicit time steps of the heat equation in a rod, with Eigen's matrices.
#include <cmath>
#include <cstdio>
#include <numbers>
#include <sluice/eigen.hpp>

int main() {
  const int n = 99, steps = 100;
  const double h = 1.0 / (n + 1), dt = 1e-3, r = dt / (h * h), pi = std::numbers::pi;

  Eigen::SparseMatrix<double> a(n, n);
  for (int i = 0; i < n; ++i) {
    a.insert(i, i) = 1 + 2 * r;
    if (i > 0) a.insert(i, i - 1) = -r;
    if (i > 0) a.insert(i - 1, i) = -r;
  }

  sluice::SparseLU<Eigen::SparseMatrix<double>> lu;  // In place of Eigen::SparseLU.
  lu.compute(a);
  Eigen::VectorXd u = Eigen::VectorXd::LinSpaced(n, pi * h, pi * (1 - h)).array().sin();
  for (int step = 0; step < steps && lu.info() == Eigen::Success; ++step) u = lu.solve(u);

  const double exact = std::exp(-pi * pi * dt * steps);
  std::printf("the middle has cooled to %.4f; in theory %.4f\n", u[n / 2], exact);
  return std::abs(u[n / 2] - exact) < 0.01 ? 0 : 1;
}
