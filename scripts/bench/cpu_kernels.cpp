// Times the CPU kernels beside OpenBLAS on one core, for each instruction set that this CPU has.

#include <cblas.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <random>
#include <vector>

#include "cpu/blas.hpp"
#include "cpu/routines.hpp"
#include "sluice/kernels/blas.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void dgetrf_(const int* rows, const int* cols, double* a, const int* stride, int* swaps, int* info);

namespace {

using namespace sluice::kernels;

double thread_seconds() {
  timespec time = {};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

/// Prints the billions of units of `work` that `body` does in a second, in the best of several trials.
template <class Body>
void print_rate(double work, Body body) {
  const int calls = static_cast<int>(std::max(1.0, 1e7 / work));
  double best = 1e9;
  for (int trial = 0; trial < 7; ++trial) {
    const double start = thread_seconds();
    for (int call = 0; call < calls; ++call) body();
    best = std::min(best, (thread_seconds() - start) / calls);
  }
  fmt::print("{:10.1f}", work / best * 1e-9);
}

template <class T>
void print_heading(const char* title) {
  fmt::print("\n{:44}{:>10}", title, "OpenBLAS");
  for (const auto& routines : cpu::supported_routines<T>()) fmt::print("{:>10}", routines.instruction_set);
}

template <class T>
void time_products(const char* title) {
  print_heading<T>(title);
  using Shape = std::array<Index, 3>;
  for (const Shape shape : {Shape{15, 15, 4}, Shape{30, 30, 8}, Shape{61, 61, 16}, Shape{150, 150, 40},
                            Shape{401, 401, 100}, Shape{3001, 32, 32}, Shape{3001, 128, 128}, Shape{3001, 256, 256}}) {
    const auto [m, n, k] = shape;
    std::vector<T> memory(m * k + k * n + m * n, T{1} / T{1024});
    const View<T> a = packed(memory.data(), m, k);
    const View<T> b = packed(a.column(k), k, n);
    const View<T> c = packed(b.column(n), m, n);
    const double flops = (is_complex<T> ? 8.0 : 2.0) * m * n * k;
    fmt::print("\n{:44}", fmt::format("{} x {} x {}", m, n, k));
    print_rate(flops, [&] { cpu::blas::gemm(false, a, b, true, c); });
    for (const auto& routines : cpu::supported_routines<T>()) {
      print_rate(flops, [&] { routines.subtract_product(a, b, c); });
    }
  }
}

FrontView<double> front_at(double* memory, Index pivots, Index border) {
  double* upper = memory + Offset{pivots} * (pivots + border);
  return {memory, upper, upper + Offset{pivots} * border, pivots, border};
}

double flops_of(FrontView<double> front) {
  return 2.0 * front.pivots * (front.pivots * front.pivots / 3.0 + front.border * front.order());
}

std::vector<double> random_front(Index pivots, Index border) {
  std::mt19937 random(1);
  std::vector<double> values((pivots + border) * (pivots + border));
  for (double& value : values) value = std::uniform_real_distribution<double>(-1, 1)(random) / pivots;
  for (Index i = 0; i < pivots; ++i) front_at(values.data(), pivots, border)(i, i) = 2;
  return values;
}

void factor_with_blas(FrontView<double> front, Index* swaps) {
  const Index order = front.order();
  int info = 0;
  dgetrf_(&order, &front.pivots, front.panel, &order, swaps, &info);
  cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasUnit, front.pivots, front.border, 1, front.panel,
              order, front.upper, front.pivots);
  cpu::blas::gemm(false, front.panel_view().row_range(front.pivots, order), front.upper_view(), true,
                  front.contribution_view());
}

using Size = std::array<Index, 2>;
constexpr Size front_sizes[] = {{1, 4}, {4, 11}, {8, 23}, {16, 50}, {45, 130}, {130, 300}, {500, 700}};

/// Each call also copies the front, as assembling it would.
void time_fronts() {
  print_heading<double>("factor_front, pivots + border (Gflop/s)");
  for (const Size size : front_sizes) {
    const auto [pivots, border] = size;
    const std::vector<double> original = random_front(pivots, border);
    std::vector<double> memory = original;
    std::vector<Index> swaps(pivots);
    std::vector<Index> columns(pivots);
    const FrontView<double> front = front_at(memory.data(), pivots, border);
    const double flops = flops_of(front);
    fmt::print("\n{:44}", fmt::format("{} + {}", pivots, border));
    print_rate(flops, [&] { memory = original, factor_with_blas(front, swaps.data()); });
    for (const auto& routines : cpu::supported_routines<double>()) {
      print_rate(flops, [&] { memory = original, routines.factor_front(front, 0.01, swaps.data(), columns.data()); });
    }
  }
}

void time_diagonal_fronts() {
  print_heading<double>("factor_on_diagonal (Gflop/s)");
  for (const Size size : front_sizes) {
    const auto [pivots, border] = size;
    std::vector<double> memory = random_front(pivots, border);
    const FrontView<double> front = front_at(memory.data(), pivots, border);
    const Index stride = cpu::padded_order<double>(front.order());
    std::vector<double> original(stride * front.order());
    for (Index j = 0; j < front.order(); ++j) {
      for (Index i = 0; i < front.order(); ++i) original[i + j * stride] = front(i, j);
    }
    std::vector<double> storage(original.size() + 8);
    double* work = storage.data() + (64 - reinterpret_cast<std::uintptr_t>(storage.data()) % 64) / 8;
    fmt::print("\n{:44}{:10}", fmt::format("{} + {}", pivots, border), "");
    for (const auto& routines : cpu::supported_routines<double>()) {
      print_rate(flops_of(front), [&] {
        std::copy(original.begin(), original.end(), work);
        routines.factor_on_diagonal(work, 0.01, front);
      });
    }
  }
}

void solve_with_blas(FrontView<double> front, double* w) {
  const Index p = front.pivots;
  const Index order = front.order();
  cblas_dtrsv(CblasColMajor, CblasLower, CblasNoTrans, CblasUnit, p, front.panel, order, w, 1);
  cblas_dgemv(CblasColMajor, CblasNoTrans, front.border, p, -1, front.panel + p, order, w, 1, 1, w + p, 1);
  cblas_dgemv(CblasColMajor, CblasNoTrans, p, front.border, -1, front.upper, p, w + p, 1, 1, w, 1);
  cblas_dtrsv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, p, front.panel, order, w, 1);
}

/// Goes through more factors than a cache holds.
void time_solves() {
  print_heading<double>("solve_front, lower then upper (GB/s)");
  std::vector<double> factors(12'000'000);
  for (const Size size : front_sizes) {
    const Index pivots = size[0];
    const Index border = size[1];
    const std::vector<double> original = random_front(pivots, border);
    const std::size_t entries = original.size() - border * border;
    for (std::size_t k = 0; k < factors.size(); ++k) factors[k] = original[k % entries];
    std::vector<double> w(pivots + border);
    const auto print_sweep = [&](auto solve) {
      const std::size_t used = factors.size() / entries * entries;
      print_rate(8.0 * static_cast<double>(used), [&] {
        for (std::size_t k = 0; k < used; k += entries) {
          std::fill(w.begin(), w.end(), 1);
          solve(front_at(&factors[k], pivots, border));
        }
      });
    };
    fmt::print("\n{:44}", fmt::format("{} + {}", pivots, border));
    print_sweep([&](FrontView<double> front) { solve_with_blas(front, w.data()); });
    for (const auto& routines : cpu::supported_routines<double>()) {
      print_sweep([&](FrontView<double> front) {
        routines.solve_front(Triangle::lower, front, packed(w.data(), front.order(), 1));
        routines.solve_front(Triangle::upper, front, packed(w.data(), front.order(), 1));
      });
    }
  }
}

}  // namespace

int main() {
  cpu::stop_blas_threads();
  fmt::print("OpenBLAS kernel: {}\n", cpu::blas_kernel().name);
  time_products<double>("product of doubles (Gflop/s)");
  fmt::print("\n");
  time_products<std::complex<double>>("product of complex doubles (real Gflop/s)");
  fmt::print("\n");
  time_fronts();
  fmt::print("\n");
  time_diagonal_fronts();
  fmt::print("\n");
  time_solves();
  fmt::print("\n");
}
