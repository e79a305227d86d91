// Counts, through MPI's profiling interface, what solvers on the caller's communicators leave behind.
#include <gtest/gtest.h>
#include <malloc.h>

#include <filesystem>
#include <fstream>

#include "../../support/forced_schedules.hpp"
#include "sluice/mpi.hpp"

namespace {

struct Counts {
  long communicators = 0;
  long requests = 0;
  long started = 0;
} counts;

int start(int code) {
  ++counts.requests;
  ++counts.started;
  return code;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int MPI_Comm_dup(MPI_Comm comm, MPI_Comm* copy) {
  ++counts.communicators;
  return PMPI_Comm_dup(comm, copy);
}
int MPI_Comm_split(MPI_Comm comm, int colour, int key, MPI_Comm* part) {
  ++counts.communicators;
  return PMPI_Comm_split(comm, colour, key, part);
}
int MPI_Comm_free(MPI_Comm* comm) {
  --counts.communicators;
  return PMPI_Comm_free(comm);
}
int MPI_Issend(const void* data, int size, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request* request) {
  return start(PMPI_Issend(data, size, type, to, tag, comm, request));
}
int MPI_Irecv(void* data, int size, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Request* request) {
  return start(PMPI_Irecv(data, size, type, from, tag, comm, request));
}
int MPI_Ibarrier(MPI_Comm comm, MPI_Request* request) { return start(PMPI_Ibarrier(comm, request)); }
int MPI_Testsome(int size, MPI_Request* requests, int* done, int* which, MPI_Status* statuses) {
  const int code = PMPI_Testsome(size, requests, done, which, statuses);
  if (*done != MPI_UNDEFINED) counts.requests -= *done;
  return code;
}
}
// NOLINTEND(readability-identifier-naming)

namespace {

/// Solves a dense system of order 6 in blocks of 2 on one half of the ranks, or fails to because it is singular.
void live_once(int life) {
  constexpr int order = 6;
  int rank = 0;
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, life % 2 == 0 ? rank % 2 : rank / 2, rank, &half);
  MPI_Comm_rank(half, &rank);
  const bool singular = life % 10 == 3;
  std::vector<int> starts{0}, cols;
  std::vector<double> values;
  for (int k = 0; k < order * order && rank == 0; ++k) {
    cols.push_back(k % order);
    values.push_back(k % (order + 1) == 0 && !singular ? 5 : 1);
    if (cols.back() == order - 1) starts.push_back(k + 1);
  }
  sluice::Options options;
  options.threads = 1;
  options.gpus = 0;
  options.block_size = 2;
  sluice::MpiSolver<double> solver(half, options);
  MPI_Comm_free(&half);  // the solver has its own
  solver.analyze(order, starts, cols, values);
  if (singular) {
    EXPECT_THROW(solver.factor(values), sluice::Error);
    return;
  }
  solver.factor(values);
  std::vector<double> x(starts.size() - 1, 10);
  solver.solve(x, x);
  for (const double entry : x) EXPECT_NEAR(entry, 1, 1e-14);
}

struct Holdings {
  std::ptrdiff_t heap = static_cast<std::ptrdiff_t>(mallinfo2().uordblks + mallinfo2().hblkhd);
  std::ptrdiff_t threads = std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
  std::ptrdiff_t mapped_pages = 0;

  Holdings() { std::ifstream("/proc/self/statm") >> mapped_pages; }
};

TEST(Lifetimes, AThousandSolversLeaveNothingBehind) {
  for (int life = 0; life < 50; ++life) live_once(life);  // MPI's own pools fill up
  const Holdings before;
  for (int life = 0; life < 1000; ++life) live_once(life);
  const Holdings after;
  EXPECT_EQ(counts.communicators, 0);
  EXPECT_EQ(counts.requests, 0);
  EXPECT_GT(counts.started, 10'000);
  EXPECT_EQ(after.threads, before.threads);
  EXPECT_LT(after.heap - before.heap, 128 << 10);
  EXPECT_LT(after.mapped_pages - before.mapped_pages, 16384);  // The heap keeps some freed pages mapped.
  int finalized = 0;
  MPI_Finalized(&finalized);
  EXPECT_EQ(finalized, 0);
}

TEST(Lifetimes, ANullCommunicatorIsRefused) { EXPECT_THROW(sluice::MpiSolver<double>{MPI_COMM_NULL}, sluice::Error); }

/// `main` asks for MPI_THREAD_SINGLE.
TEST(Lifetimes, ThreadsNeedTheThreadLevel) {
  int level = 0;
  MPI_Query_thread(&level);
  if (level != MPI_THREAD_SINGLE) GTEST_SKIP() << "MPI granted more than was asked for";
  sluice::Options options;
  options.threads = 2;
  EXPECT_THROW(sluice::MpiSolver<double>(MPI_COMM_WORLD, options), sluice::Error);
}

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  MPI_Init(&argc, &argv);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
