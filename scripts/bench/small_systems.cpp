// What a system of order 100 costs through libsluice and through Eigen::SparseLU, called alike. Each time is the least
// of many rounds, in which the two take turns.
#include <fmt/core.h>

#include <Eigen/SparseLU>
#include <chrono>
#include <sluice/eigen.hpp>

namespace {

using Matrix = Eigen::SparseMatrix<double>;
constexpr int order = 100;

/// Unsymmetric, with entries at these distances from the diagonal on both sides.
Matrix banded(std::initializer_list<int> distances) {
  Matrix a(order, order);
  for (int i = 0; i < order; ++i) {
    a.insert(i, i) = 2.0 * static_cast<double>(distances.size());
    for (const int distance : distances) {
      if (i < distance) continue;
      a.insert(i, i - distance) = -1.2;
      a.insert(i - distance, i) = -0.7;
    }
  }
  a.makeCompressed();
  return a;
}

template <class Work>
void keep_least(double& microseconds, Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  const std::chrono::duration<double, std::micro> elapsed = std::chrono::steady_clock::now() - start;
  microseconds = std::min(microseconds, elapsed.count());
}

template <class Lu>
struct Contender {
  Lu kept;
  double one_shot = HUGE_VAL, repeated = HUGE_VAL;

  void round(const Matrix& a, const Eigen::VectorXd& b) {
    Eigen::VectorXd x, y;
    keep_least(one_shot, [&] { x = Lu(a).solve(b); });
    keep_least(repeated, [&] {
      kept.factorize(a);
      y = kept.solve(b);
    });
    if (!b.isApprox(a * x) || !b.isApprox(a * y)) throw std::runtime_error("a solution is wrong");
  }
};

void compare(const char* name, const Matrix& a) {
  const Eigen::VectorXd b = Eigen::VectorXd::LinSpaced(order, 1, 2);
  Contender<sluice::SparseLU<Matrix>> ours{sluice::SparseLU<Matrix>(a)};
  Contender<Eigen::SparseLU<Matrix>> eigen{Eigen::SparseLU<Matrix>(a)};
  for (int round = 0; round < 1000; ++round) {
    ours.round(a, b);
    eigen.round(a, b);
  }
  fmt::print("{:12} one-shot {:5.0f} us (Eigen {:4.0f}), refactor and solve {:5.1f} us (Eigen {:5.1f})\n", name,
             ours.one_shot, eigen.one_shot, ours.repeated, eigen.repeated);
}

}  // namespace

int main() {
  compare("3 diagonals", banded({1}));
  compare("5 diagonals", banded({1, 10}));
  compare("7 diagonals", banded({1, 5, 25}));
}
