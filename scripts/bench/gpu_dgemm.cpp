// The rate of one large cuBLAS product, which is the most that a factorization can reach on that GPU.
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <numeric>
#include <random>
#include <stdexcept>
#include <vector>

namespace {

constexpr int order = 8192;

/// Both libraries say 0 for success.
void check(int status) {
  if (status != 0) throw std::runtime_error(fmt::format("CUDA or cuBLAS failed with status {}", status));
}

double* upload(const std::vector<double>& values) {
  void* copy = nullptr;
  check(cudaMalloc(&copy, values.size() * sizeof(double)));
  check(cudaMemcpy(copy, values.data(), values.size() * sizeof(double), cudaMemcpyHostToDevice));
  return static_cast<double*>(copy);
}

}  // namespace

int main() try {
  std::vector<double> values(std::size_t{order} * order);  // Random, because a GPU multiplies zeros faster.
  std::ranges::generate(values,
                        [engine = std::mt19937()]() mutable { return std::generate_canonical<double, 32>(engine); });
  const double* a = upload(values);
  double* c = upload(values);
  cublasHandle_t blas = nullptr;
  check(cublasCreate(&blas));

  const double one = 1, zero = 0;
  std::vector<double> seconds(11);
  for (double& time : seconds) {
    const auto start = std::chrono::steady_clock::now();
    check(cublasDgemm(blas, CUBLAS_OP_T, CUBLAS_OP_N, order, order, order, &one, a, order, a, order, &zero, c, order));
    check(cudaDeviceSynchronize());
    time = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  double corner = 0;
  check(cudaMemcpy(&corner, c, sizeof corner, cudaMemcpyDeviceToHost));
  const double expected = std::inner_product(values.begin(), values.begin() + order, values.begin(), 0.0);
  if (std::abs(corner - expected) > 1e-12 * expected) throw std::runtime_error("the product is wrong");
  std::ranges::sort(seconds);
  fmt::print("DGEMM of order {}: {:.1f} Tflop/s\n", order, 2e-12 * order * order * order / seconds[seconds.size() / 2]);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
