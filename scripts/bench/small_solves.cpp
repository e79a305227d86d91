// The time of one solve with finished factors: [MATRIX...], which are files or model problems.
//
// Sluice's `apply` and its checked `solve` run beside the solves of Eigen, KLU and CHOLMOD, none of which checks. Each
// time is the least of many rounds of 20 solves, in turns. A ratio is the quickest accurate peer's time over sluice's.
#include <cholmod.h>
#include <fmt/core.h>
#include <klu.h>

#include <Eigen/SparseCholesky>
#include <Eigen/SparseLU>
#include <chrono>
#include <filesystem>

#include "sluice/io/read.hpp"
#include "sluice/matrices/generate.hpp"
#include "sluice/sluice.hpp"

namespace {

using Matrix = Eigen::SparseMatrix<double>;
using Vector = Eigen::VectorXd;

struct Job {
  Matrix a;
  Vector b = a * Vector::LinSpaced(a.cols(), 1, 2);
  Vector x = b;

  int order() const { return static_cast<int>(a.rows()); }

  /// In microseconds, or infinite if the x that `solve` leaves is wrong.
  template <class Solve>
  double time(Solve solve) {
    constexpr int calls = 20;
    double least = HUGE_VAL;
    x.setZero();
    for (int round = 0; round < 30; ++round) {
      const auto start = std::chrono::steady_clock::now();
      for (int call = 0; call < calls; ++call) solve();
      const std::chrono::duration<double, std::micro> elapsed = std::chrono::steady_clock::now() - start;
      least = std::min(least, elapsed.count() / calls);
    }
    return b.isApprox(a * x, 1e-9) ? least : HUGE_VAL;
  }
};

/// "sym-" before a name stands for the matrix plus its transpose.
Matrix load(const std::string& name) {
  using namespace sluice;
  const bool symmetrized = name.starts_with("sym-");
  const std::string source = name.substr(symmetrized ? 4 : 0);
  const io::Csr csr =
      io::to_csr(matrices::is_model_problem(source) ? matrices::generate(source) : io::read_matrix(source).matrix);
  if (csr.complex) throw std::runtime_error("the matrix must be real");
  const std::vector<int> starts(csr.starts.begin(), csr.starts.end());
  const Matrix a = Eigen::Map<const Eigen::SparseMatrix<double, Eigen::RowMajor>>(
      csr.rows, csr.rows, csr.entries(), starts.data(), csr.col.data(), csr.values.data());
  return symmetrized ? Matrix(a + Matrix(a.transpose())) : a;
}

template <class Solver>
double with_eigen(Job& job) {
  const Solver solver(job.a);
  return solver.info() == Eigen::Success ? job.time([&] { job.x = solver.solve(job.b); }) : HUGE_VAL;
}

double with_klu(Job& job) {
  klu_common common;
  klu_defaults(&common);
  klu_symbolic* symbolic = klu_analyze(job.order(), job.a.outerIndexPtr(), job.a.innerIndexPtr(), &common);
  klu_numeric* numeric = klu_factor(job.a.outerIndexPtr(), job.a.innerIndexPtr(), job.a.valuePtr(), symbolic, &common);
  const double time = job.time([&] {
    job.x = job.b;
    klu_solve(symbolic, numeric, job.order(), 1, job.x.data(), &common);
  });
  klu_free_numeric(&numeric, &common);
  klu_free_symbolic(&symbolic, &common);
  return time;
}

/// It reads the lower triangle, and keeps its work vectors from solve to solve.
double with_cholmod(Job& job) {
  cholmod_common common;
  cholmod_start(&common);
  common.print = 0;
  const std::size_t n = job.order();
  cholmod_sparse* a = cholmod_allocate_sparse(n, n, job.a.nonZeros(), 1, 1, -1, CHOLMOD_REAL, &common);
  std::copy_n(job.a.outerIndexPtr(), n + 1, static_cast<int*>(a->p));
  std::copy_n(job.a.innerIndexPtr(), job.a.nonZeros(), static_cast<int*>(a->i));
  std::copy_n(job.a.valuePtr(), job.a.nonZeros(), static_cast<double*>(a->x));
  cholmod_dense* b = cholmod_zeros(n, 1, CHOLMOD_REAL, &common);
  std::copy_n(job.b.data(), n, static_cast<double*>(b->x));
  cholmod_factor* factor = cholmod_analyze(a, &common);
  cholmod_factorize(a, factor, &common);
  cholmod_dense* kept[3] = {};
  const double time = job.time([&] {
    cholmod_solve2(CHOLMOD_A, factor, b, nullptr, &kept[0], nullptr, &kept[1], &kept[2], &common);
    std::copy_n(static_cast<double*>(kept[0]->x), n, job.x.data());
  });
  for (cholmod_dense* dense : {b, kept[0], kept[1], kept[2]}) cholmod_free_dense(&dense, &common);
  cholmod_free_factor(&factor, &common);
  cholmod_free_sparse(&a, &common);
  cholmod_finish(&common);
  return time;
}

/// Prints a row, and returns the two ratios.
Eigen::Array2d compare(const std::string& name) {
  Job job{load(name)};
  const std::size_t n = job.order();
  const std::span<const double> values(job.a.valuePtr(), job.a.nonZeros());
  sluice::Solver<double> solver;
  solver.analyze(sluice::Pattern::csc(job.order(), std::span(job.a.outerIndexPtr(), n + 1),
                                      std::span(job.a.innerIndexPtr(), values.size())),
                 values);
  solver.factor(values);
  Eigen::Array2d own = Eigen::Array2d::Constant(HUGE_VAL);
  std::pair<double, std::string> best(HUGE_VAL, "");
  for (int turn = 0; turn < 20; ++turn) {
    own = own.min(Eigen::Array2d(job.time([&] {
      solver.apply({job.b.data(), n}, {job.x.data(), n});
    }),
                                 job.time([&] {
                                   solver.solve({job.b.data(), n}, {job.x.data(), n});
                                 })));
    best = std::min<decltype(best)>({best,
                                     {with_eigen<Eigen::SparseLU<Matrix>>(job), "Eigen's LU"},
                                     {with_eigen<Eigen::SimplicialLDLT<Matrix>>(job), "Eigen's LDLT"},
                                     {with_klu(job), "KLU"},
                                     {with_cholmod(job), "CHOLMOD"}});
  }
  const auto& [time, peer] = best;
  fmt::print("| {} | {} | {} | {:.3g} | {:.3g} | {:.3g} {} | {:.2f} | {:.2f} |\n",
             std::filesystem::path(name).stem().stem().string(), n, solver.statistics().method, own[0], own[1], time,
             peer, time / own[0], time / own[1]);
  return time / own;
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> names(argv + 1, argv + argc);
  if (names.empty()) {
    names = {"cd2d:7",    "cd2d:15",    "cd2d:31",     "cd3d:5",      "cd3d:10",    "circuit:2",
             "circuit:5", "sym-cd2d:7", "sym-cd2d:15", "sym-cd2d:31", "sym-cd3d:5", "sym-cd3d:10"};
  }
  fmt::print("| matrix | order | method | apply, us | solve, us | the peer, us | apply's ratio | solve's ratio |\n");
  Eigen::Array2d logarithms = Eigen::Array2d::Zero();
  for (const std::string& name : names) logarithms += compare(name).log();
  const Eigen::Array2d means = (logarithms / static_cast<double>(names.size())).exp();
  fmt::print("geometric means: {:.2f} and {:.2f}\n", means[0], means[1]);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
