// Compares the schedulers on tasks that may run on the CPU or on a GPU: a tiled product, from host memory to host
// memory. Small tiles suit the CPU, and large ones the GPU.
#include <cblas.h>
#include <cublas_v2.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <sluice/runtime.hpp>
#include <stdexcept>

namespace {

using namespace sluice::runtime;
using Tile = Data<double>;

constexpr int tiles = 8;

/// A cuBLAS handle for each lane of the GPU, made by the first task that runs there.
class Blas {
 public:
  explicit Blas(const Runtime& rt) : handles_(rt.lanes()) {}
  Blas(const Blas&) = delete;
  Blas& operator=(const Blas&) = delete;
  ~Blas() {
    for (cublasHandle_t handle : handles_) {
      if (handle != nullptr) cublasDestroy(handle);
    }
  }

  cublasHandle_t on(const TaskContext& context) {
    cublasHandle_t& handle = handles_[context.lane()];
    if (handle == nullptr) {
      if (cublasCreate(&handle) != CUBLAS_STATUS_SUCCESS) throw std::runtime_error("cuBLAS does not start");
      cublasSetStream(handle, static_cast<cudaStream_t>(context.stream()));
    }
    return handle;
  }

 private:
  std::vector<cublasHandle_t> handles_;
};

Task add_product(Blas& blas, int n, const Tile& a, const Tile& b, const Tile& c) {
  const auto on_cpu = [=](TaskContext& at) {
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, at[a], n, at[b], n, 1, at[c], n);
  };
  const auto on_gpu = [=, &blas](TaskContext& at) {
    const double one = 1;
    cublasDgemm(blas.on(at), CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, at[a], n, at[b], n, &one, at[c], n);
  };
  return {.data = {read(a), read(b), read_write(c)}, .cost = {.flops = 2.0 * n * n * n}, .cpu = on_cpu, .cuda = on_gpu};
}

double product_seconds(Runtime& rt, Blas& blas, int n) {
  const auto matrix_of_ones = [&] {
    std::vector<Tile> matrix(std::size_t{tiles} * tiles);
    for (Tile& tile : matrix) {
      tile = rt.create<double>(static_cast<std::size_t>(n) * n, {.pinned = true});
      std::ranges::fill(acquire(tile, Mode::write), 1.0);
    }
    return matrix;
  };
  const std::vector<Tile> a = matrix_of_ones(), b = matrix_of_ones(), c = matrix_of_ones();
  const auto start = std::chrono::steady_clock::now();
  TaskGroup group(rt);
  for (int k = 0; k < tiles; ++k) {
    for (int at = 0; at < tiles * tiles; ++at) {
      group.submit(add_product(blas, n, a[k * tiles + at % tiles], b[at / tiles * tiles + k], c[at]));
    }
  }
  for (const Tile& tile : c) group.prefetch(tile, Place::cpu());
  group.wait();
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  for (const Tile& tile : c) {
    if (acquire(tile)[tile.size() - 1] != 1 + n * tiles) throw std::runtime_error("the product is wrong");
  }
  return time.count();
}

}  // namespace

int main() try {
  openblas_set_num_threads(1);
  for (const Scheduler scheduler : {Scheduler::eager, Scheduler::ws, Scheduler::dmda}) {
    Runtime rt({.gpus = 1, .scheduler = scheduler});
    if (rt.gpus() == 0) throw std::runtime_error("there is no GPU");
    Blas blas(rt);
    fmt::print("{:6}", to_string(scheduler));
    for (const int n : {32, 256, 1024}) {
      std::vector<double> times(5);
      for (double& time : times) time = product_seconds(rt, blas, n);
      std::ranges::sort(times);
      fmt::print("  tiles of {}: {:7.2f} ms", n, 1e3 * times[times.size() / 2]);
    }
    fmt::print("\n");
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
