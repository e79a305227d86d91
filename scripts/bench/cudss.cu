// Times NVIDIA's cuDSS, version 0.7 or 1.0, on a file or a model problem, and prints the figures as JSON.
//
// Configure with -DSLUICE_CUDSS=FOLDER, which holds its include/ and lib/, and build bench_cudss. CUDSS_THREADING_LIB
// must name its threading layer. The pattern is on the GPU before the clock starts; a factorization includes copying
// the values, and a solve copying b and x. Version 1.0 compiles kernels as it runs, so it gets a whole run to warm up.
#include <cudss.h>
#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "sluice/io/read.hpp"
#include "sluice/matrices/generate.hpp"

namespace {

using sluice::io::Csr;

template <class Status>
void check(Status status) {
  if (status != Status{}) throw std::runtime_error(fmt::format("a call failed with status {}", int{status}));
}

class DeviceArray {
 public:
  template <class Range>
  explicit DeviceArray(const Range& values) : bytes_(std::size(values) * sizeof(values[0])) {
    check(cudaMalloc(&data_, bytes_));
    upload(std::data(values));
  }
  DeviceArray(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data_); }

  void* data() const { return data_; }
  void upload(const void* from) { check(cudaMemcpy(data_, from, bytes_, cudaMemcpyHostToDevice)); }
  void download(void* to) const { check(cudaMemcpy(to, data_, bytes_, cudaMemcpyDeviceToHost)); }

 private:
  void* data_ = nullptr;
  std::size_t bytes_;
};

class Cudss {
 public:
  Cudss(const Csr& a, bool matching)
      : a_(a),
        starts_(std::vector<int>(a.starts.begin(), a.starts.end())),
        cols_(a.col),
        values_(a.values),
        b_(std::vector<double>(a.rows * a.width())),
        x_(std::vector<double>(a.rows * a.width())) {
    const cudaDataType_t type = a.complex ? CUDA_C_64F : CUDA_R_64F;
    check(cudssCreate(&handle_));
    check(cudssSetThreadingLayer(handle_, nullptr));
    check(cudssConfigCreate(&config_));
    check(cudssDataCreate(handle_, &data_));
#if CUDSS_VERSION_MAJOR >= 1
    set(CUDSS_CONFIG_MATCHING_ALG, matching ? CUDSS_MATCHING_ALG_AUTO : CUDSS_MATCHING_ALG_NONE);
#define INDEX_TYPES CUDA_R_32I, CUDA_R_32I
#else
    set(CUDSS_CONFIG_USE_MATCHING, int{matching});
#define INDEX_TYPES CUDA_R_32I
#endif
    check(cudssMatrixCreateCsr(&matrix_, a.rows, a.rows, a.entries(), starts_.data(), nullptr, cols_.data(),
                               values_.data(), INDEX_TYPES, type, CUDSS_MTYPE_GENERAL, CUDSS_MVIEW_FULL,
                               CUDSS_BASE_ZERO));
    check(cudssMatrixCreateDn(&sides_, a.rows, 1, a.rows, b_.data(), type, CUDSS_LAYOUT_COL_MAJOR));
    check(cudssMatrixCreateDn(&solution_, a.rows, 1, a.rows, x_.data(), type, CUDSS_LAYOUT_COL_MAJOR));
  }
  ~Cudss() {
    for (cudssMatrix_t matrix : {matrix_, sides_, solution_}) cudssMatrixDestroy(matrix);
    cudssDataDestroy(handle_, data_);
    cudssConfigDestroy(config_);
    cudssDestroy(handle_);
  }

  void run(int phase) {
    if (phase == CUDSS_PHASE_FACTORIZATION || phase == CUDSS_PHASE_REFACTORIZATION) values_.upload(a_.values.data());
    check(cudssExecute(handle_, phase, config_, data_, matrix_, solution_, sides_));
    check(cudaDeviceSynchronize());
  }

  void solve(const void* b, void* x, int steps) {
    set(CUDSS_CONFIG_IR_N_STEPS, steps);
    b_.upload(b);
    run(CUDSS_PHASE_SOLVE);
    x_.download(x);
  }

 private:
  template <class Value>
  void set(cudssConfigParam_t parameter, Value value) {
    check(cudssConfigSet(config_, parameter, &value, sizeof value));
  }

  const Csr& a_;
  DeviceArray starts_, cols_, values_, b_, x_;
  cudssHandle_t handle_;
  cudssConfig_t config_;
  cudssData_t data_;
  cudssMatrix_t matrix_, sides_, solution_;
};

template <class Call>
double least_seconds(int runs, Call call) {
  double least = HUGE_VAL;
  for (int run = 0; run < runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    call();
    least = std::min(least, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return least;
}

double used_device_mib() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total));
  return static_cast<double>(total - free) / (1 << 20);
}

template <class T>
double componentwise_error(const Csr& a, const std::vector<T>& b, const std::vector<T>& x) {
  double worst = 0;
  for (int i = 0; i < a.rows; ++i) {
    T residual = b[i];
    double scale = std::abs(b[i]);
    for (std::int64_t k = a.starts[i]; k < a.starts[i + 1]; ++k) {
      const T term = a.view<T>()[k] * x[a.col[k]];
      residual -= term;
      scale += std::abs(term);
    }
    if (!std::isfinite(scale)) return 1;
    if (scale > 0) worst = std::max(worst, std::abs(residual) / scale);
  }
  return worst;
}

/// It is charged for the fewest refinement steps, up to two, that reach 1e-14.
template <class T>
std::string measure(const Csr& a, bool matching) {
  std::vector<T> b(a.rows);
  std::vector<T> x(a.rows);
  for (int i = 0; i < a.rows; ++i) {
    for (std::int64_t k = a.starts[i]; k < a.starts[i + 1]; ++k) b[i] += a.view<T>()[k] * (1.5 + std::sin(a.col[k]));
  }
  const double used_before = used_device_mib();
  Cudss solver(a, matching);
  const double analyze = least_seconds(1, [&] { solver.run(CUDSS_PHASE_ANALYSIS); });
  const double factor = least_seconds(1, [&] { solver.run(CUDSS_PHASE_FACTORIZATION); });
  const double refactor = least_seconds(3, [&] { solver.run(CUDSS_PHASE_REFACTORIZATION); });
  int steps = 0;
  const auto solve_once = [&] { solver.solve(b.data(), x.data(), steps); };
  const double cold = least_seconds(1, solve_once);
  double solve = least_seconds(3, solve_once);
  const double first_extra = std::max(0.0, cold - solve);
  while (steps < 2 && componentwise_error(a, b, x) > 1e-14) {
    ++steps;
    solve = least_seconds(3, solve_once);
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return fmt::format(R"({{"analyze_s":{:.4g},"factor_s":{:.4g},"refactor_s":{:.4g},"first_solve_s":{:.4g},)"
                     R"("solve_s":{:.4g},"refinement_steps":{},"componentwise_error":{:.2g},"peak_host_mib":{},)"
                     R"("peak_device_mib":{:.0f}}})",
                     analyze, factor, refactor, solve + first_extra, solve, steps, componentwise_error(a, b, x),
                     usage.ru_maxrss / 1024, used_device_mib() - used_before);
}

}  // namespace

int main(int argc, char** argv) try {
  using namespace sluice;
  if (argc != 2) throw std::runtime_error("usage: [PEER_MATCHING=1] bench_cudss FILE|FAMILY:SIDE");
  const std::string name = argv[1];
  const Csr a = io::to_csr(matrices::is_model_problem(name) ? matrices::generate(name) : io::read_matrix(name).matrix);
  const auto run = a.complex ? measure<std::complex<double>> : measure<double>;
  const bool matching = std::getenv("PEER_MATCHING") != nullptr;
  if (CUDSS_VERSION_MAJOR >= 1) run(a, matching);
  fmt::print("{}\n", run(a, matching));
} catch (const std::exception& error) {
  fmt::print(stderr, "bench_cudss: {}\n", error.what());
  return 1;
}
