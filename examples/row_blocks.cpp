// Poisson's equation on a square, with each rank building its own rows: mpirun -np 4 example_mpi
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <sluice/mpi.hpp>

/// Returns the largest error in this rank's rows of the solution, which is all ones.
double solve(int rank, int ranks) {
  const int side = 200, order = side * side;
  std::vector<int> starts = {0}, cols;
  std::vector<double> values, b;
  for (int i = order * rank / ranks; i < order * (rank + 1) / ranks; ++i) {
    b.push_back(0);
    for (const int j : {i - side, i - 1, i, i + 1, i + side}) {
      if (j < 0 || j >= order || (j % side != i % side && j / side != i / side)) continue;
      cols.push_back(j);
      values.push_back(j == i ? 4 : -1);
      b.back() += values.back();
    }
    starts.push_back(static_cast<int>(cols.size()));
  }

  sluice::MpiSolver<double> solver(MPI_COMM_WORLD);
  solver.analyze(order, starts, cols, values);
  solver.factor(values);
  std::vector<double> x(b.size());
  const sluice::Accuracy accuracy = solver.solve(b, x);
  if (rank == 0) std::printf("backward error %.1e on %d ranks\n", accuracy.componentwise_error, ranks);

  double error = 0;
  for (const double entry : x) error = std::max(error, std::abs(entry - 1));
  return error;
}

int main(int argc, char** argv) {
  int granted = 0, rank = 0, ranks = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &granted);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const double error = solve(rank, ranks);  // The solver is gone before MPI is.
  MPI_Finalize();
  return error < 1e-9 ? 0 : 1;
}
