// The cost of a task, and a tiled dense LU, on the runtime that this is linked with.
//
//   bench_runtime [CORES [LU ORDER]]        bench_starpu [CORES [LU ORDER]]
#include <cblas.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <random>
#include <stdexcept>
#include <thread>

#include "contender.hpp"

namespace bench {
namespace {

using enum Operand::Use;

constexpr std::size_t task_count = 64'000;
constexpr int tile = 128;
/// Doubles in a cache line, so that handles share none.
constexpr std::size_t line = 8;

/// The median time of five runs, from the first submission to the end of the wait.
template <class Prepare, class Submit>
double median_seconds(Contender& runtime, const Prepare& prepare, const Submit& submit) {
  std::vector<double> times;
  for (int run = 0; run < 5; ++run) {
    prepare();
    const auto start = std::chrono::steady_clock::now();
    submit();
    runtime.wait();
    times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    runtime.forget();
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

/// Microseconds for one of the tasks that submit_one(i) submits.
template <class SubmitOne>
double task_cost(Contender& runtime, std::size_t handles, const SubmitOne& submit_one) {
  std::vector<double> memory(handles * line);
  const auto submit = [&] {
    for (std::size_t i = 0; i < task_count; ++i) submit_one(i);
  };
  return 1e6 / task_count *
         median_seconds(
             runtime, [&] { runtime.share(memory, line); }, submit);
}

void nothing(double* const* /*arrays*/) {}

double independent(Contender& runtime) {
  return task_cost(runtime, 0, [&](std::size_t) { runtime.submit(nothing, {}, 0); });
}

double chain(Contender& runtime) {
  return task_cost(runtime, 1, [&](std::size_t) { runtime.submit(nothing, {{0, read_write}}, 0); });
}

/// Each cell of a ring is written from three cells of the step before.
double stencil(Contender& runtime) {
  constexpr std::size_t width = 64;
  return task_cost(runtime, 2 * width, [&](std::size_t i) {
    const std::size_t from = i / width % 2 * width;
    const auto old = [&](std::size_t shift) { return Operand{from + (i + shift) % width, read}; };
    runtime.submit(nothing, {{width - from + i % width, write}, old(width - 1), old(0), old(1)}, 0);
  });
}

void factor_tile(double* const* a) {
  for (int k = 0; k + 1 < tile; ++k) {
    double* pivot = a[0] + k * (tile + 1);
    const int rest = tile - k - 1;
    cblas_dscal(rest, 1 / *pivot, pivot + 1, 1);
    cblas_dger(CblasColMajor, rest, rest, -1, pivot + 1, 1, pivot + tile, tile, pivot + tile + 1, tile);
  }
}
void solve_row(double* const* a) {
  cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasUnit, tile, tile, 1, a[0], tile, a[1], tile);
}
void solve_column(double* const* a) {
  cblas_dtrsm(CblasColMajor, CblasRight, CblasUpper, CblasNoTrans, CblasNonUnit, tile, tile, 1, a[0], tile, a[1], tile);
}
void update(double* const* a) {
  cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, tile, tile, tile, -1, a[0], tile, a[1], tile, 1, a[2], tile);
}

void submit_lu(Contender& runtime, std::size_t tiles) {
  const auto at = [&](std::size_t i, std::size_t j, Operand::Use use) { return Operand{j * tiles + i, use}; };
  for (std::size_t k = 0; k < tiles; ++k) {
    runtime.submit(factor_tile, {at(k, k, read_write)}, 1);
    for (std::size_t i = k + 1; i < tiles; ++i) {
      runtime.submit(solve_row, {at(k, k, read), at(k, i, read_write)}, 1);
      runtime.submit(solve_column, {at(k, k, read), at(i, k, read_write)}, 1);
    }
    for (std::size_t j = k + 1; j < tiles; ++j) {
      for (std::size_t i = k + 1; i < tiles; ++i) {
        runtime.submit(update, {at(i, k, read), at(k, j, read), at(i, j, read_write)}, std::min(i, j) == k + 1);
      }
    }
  }
}

/// Gflop/s on a diagonally dominant matrix, without pivoting. Throws unless L U gives the matrix's last column back.
double tiled_lu(Contender& runtime, std::size_t tiles) {
  const std::size_t n = tiles * tile;
  const auto at = [&](std::size_t i, std::size_t j) {
    return ((j / tile * tiles + i / tile) * tile + j % tile) * tile + i % tile;
  };
  std::vector<double> matrix(n * n);
  std::generate(matrix.begin(), matrix.end(),
                [random = std::minstd_rand()]() mutable { return 1e-3 * (random() % 1000); });
  for (std::size_t i = 0; i < n; ++i) matrix[at(i, i)] += n;
  std::vector<double> lu;
  const double seconds = median_seconds(
      runtime, [&] { runtime.share(lu = matrix, tile * tile); }, [&] { submit_lu(runtime, tiles); });
  for (std::size_t i = 0; i < n; ++i) {
    double product = lu[at(i, n - 1)];
    for (std::size_t k = 0; k < i; ++k) product += lu[at(i, k)] * lu[at(k, n - 1)];
    if (!(std::abs(product - matrix[at(i, n - 1)]) < 1e-13 * n)) throw std::runtime_error("the factors are wrong");
  }
  return 2e-9 / 3 * n * n * n / seconds;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  const int cores = argc > 1 ? std::stoi(argv[1]) : static_cast<int>(std::thread::hardware_concurrency());
  const std::size_t order = argc > 2 ? std::stoul(argv[2]) : 2048;
  openblas_set_num_threads(1);
  fmt::print("scheduler  workers  independent, us  chain, us  stencil, us  LU, Gflop/s\n");
  for (const bench::Setup& setup : bench::setups(cores)) {
    const auto runtime = bench::start(setup);
    fmt::print("{:9}  {:7}  {:15.3f}", setup.scheduler, setup.workers, bench::independent(*runtime));
    fmt::print("  {:9.3f}", bench::chain(*runtime));
    fmt::print("  {:11.3f}", bench::stencil(*runtime));
    fmt::print("  {:11.1f}\n", bench::tiled_lu(*runtime, std::max<std::size_t>(1, order / bench::tile)));
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
