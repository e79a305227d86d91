// The common half of the drivers of MPI solvers. It prints one JSON object, with the keys of sluice's report.
//
// A driver is a class template with analyze(), factor(), refactor() and solve(b, x), which all ranks call. Each rank
// has the whole matrix and b, and x is wanted on rank 0.
#pragma once

#include <fmt/core.h>
#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "sluice/matrices/generate.hpp"

namespace sluice::bench {

inline int world_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

inline int world_size() {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

template <class Call>
double least_seconds(int repeats, Call call) {
  double least = HUGE_VAL;
  for (int k = 0; k < repeats; ++k) {
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    call();
    MPI_Barrier(MPI_COMM_WORLD);
    least = std::min(least, MPI_Wtime() - start);
  }
  return least;
}

/// r = b - A x. Returns the componentwise backward error if it is `judged`.
template <class T>
double residual(const io::Csr& a, const std::vector<T>& b, const std::vector<T>& x, std::vector<T>& r, bool judged) {
  const std::span<const T> values = a.view<T>();
  double worst = 0;
  for (io::Index i = 0; i < a.rows; ++i) {
    T sum = b[i];
    for (std::int64_t k = a.starts[i]; k < a.starts[i + 1]; ++k) sum -= values[k] * x[a.col[k]];
    r[i] = sum;
    if (!judged) continue;
    double size = std::abs(b[i]);
    for (std::int64_t k = a.starts[i]; k < a.starts[i + 1]; ++k) size += std::abs(values[k] * x[a.col[k]]);
    worst = std::isfinite(size) ? std::max(worst, std::abs(sum) / size) : 1;
  }
  return worst;
}

/// The peer is charged for the fewest steps of refinement, up to two, that reach 1e-14, and not for checking.
template <template <class> class Peer, class T>
void measure(const io::Csr& a, int repeats) {
  std::vector<T> b(a.rows), x(a.rows), r(a.rows), correction(a.rows);
  for (io::Index j = 0; j < a.rows; ++j) x[j] = -1.5 - std::sin(j);
  residual(a, r, x, b, false);
  Peer<T> peer(a);
  const double analyze = least_seconds(1, [&] { peer.analyze(); });
  const double factor = least_seconds(1, [&] { peer.factor(); });
  const double refactor = least_seconds(repeats, [&] { peer.refactor(); });

  int steps = -1;
  double solve = 0, error = 1;
  const auto solve_and_refine = [&] {
    peer.solve(b, x);
    for (int step = 0; step < steps; ++step) {
      if (world_rank() == 0) residual(a, b, x, r, false);
      peer.solve(r, correction);
      std::ranges::transform(x, correction, x.begin(), std::plus<>());
    }
  };
  while (error > 1e-14 && steps < 2) {
    ++steps;
    solve = least_seconds(3, solve_and_refine);
    error = residual(a, b, x, r, true);
    MPI_Bcast(&error, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  }
  if (world_rank() != 0) return;
  fmt::print(R"({{"analyze_s":{},"factor_s":{},"refactor_s":{},"solve_s":{},"componentwise_error":{}}})"
             "\n",
             analyze, factor, refactor, solve, error);
}

template <template <class> class Peer>
int run_peer(int argc, char** argv) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  try {
    if (argc != 3) throw std::invalid_argument("usage: mpirun DRIVER FAMILY:SIDE REPEATS");
    const io::Csr a = io::to_csr(matrices::generate(argv[1]));
    (a.complex ? measure<Peer, std::complex<double>> : measure<Peer, double>)(a, std::stoi(argv[2]));
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  return MPI_Finalize();
}

}  // namespace sluice::bench
