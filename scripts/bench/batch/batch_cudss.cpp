// A batch on a GPU, beside the uniform batch of cuDSS 1.0, which neither refines nor checks. All arrays lie on the GPU.
#include <cuda_runtime.h>
#include <cudss.h>

#include "job.hpp"

namespace {

using sluice::bench::BatchJob;
using sluice::bench::BatchResult;

void check(int status) {
  if (status != 0) throw std::runtime_error(fmt::format("a call of CUDA or cuDSS has the status {}", status));
}

template <class T>
std::shared_ptr<T> upload(const std::vector<T>& numbers) {
  T* on_gpu = nullptr;
  check(cudaMalloc(&on_gpu, numbers.size() * sizeof(T)));
  check(cudaMemcpy(on_gpu, numbers.data(), numbers.size() * sizeof(T), cudaMemcpyHostToDevice));
  check(cudaDeviceSynchronize());
  return {on_gpu, cudaFree};
}

/// `run(values, b, x)` returns the seconds.
template <class Run>
BatchResult on_gpu(const BatchJob& job, Run run) {
  std::vector<double> x(job.b.size());
  const std::shared_ptr<double> found = upload(x);
  const double seconds = run(upload(job.values).get(), upload(job.b).get(), found.get());
  check(cudaMemcpy(x.data(), found.get(), x.size() * sizeof(double), cudaMemcpyDeviceToHost));
  return {seconds, job.error_of(x)};
}

double cudss_seconds(const BatchJob& job, double* values, double* b, double* x) {
  const auto starts = upload(job.starts);
  const auto cols = upload(job.cols);
  cudssHandle_t handle = nullptr;
  cudssConfig_t config = nullptr;
  cudssData_t data = nullptr;
  cudssMatrix_t matrix = nullptr, sides = nullptr, solutions = nullptr;
  check(cudssCreate(&handle));
  check(cudssConfigCreate(&config));
  check(cudssDataCreate(handle, &data));
  check(cudssConfigSet(config, CUDSS_CONFIG_UBATCH_SIZE, &job.systems, sizeof job.systems));
  check(cudssMatrixCreateCsr(&matrix, job.order, job.order, std::ssize(job.cols), starts.get(), nullptr, cols.get(),
                             values, CUDA_R_32I, CUDA_R_32I, CUDA_R_64F, CUDSS_MTYPE_GENERAL, CUDSS_MVIEW_FULL,
                             CUDSS_BASE_ZERO));
  check(cudssMatrixCreateDn(&sides, job.order, 1, job.order, b, CUDA_R_64F, CUDSS_LAYOUT_COL_MAJOR));
  check(cudssMatrixCreateDn(&solutions, job.order, 1, job.order, x, CUDA_R_64F, CUDSS_LAYOUT_COL_MAJOR));
  const auto execute = [&](int phase) { check(cudssExecute(handle, phase, config, data, matrix, solutions, sides)); };
  execute(CUDSS_PHASE_ANALYSIS);
  execute(CUDSS_PHASE_FACTORIZATION);
  const double seconds = sluice::bench::least_seconds([&] {
    execute(CUDSS_PHASE_REFACTORIZATION);
    execute(CUDSS_PHASE_SOLVE);
    check(cudaDeviceSynchronize());
  });
  for (cudssMatrix_t each : {matrix, sides, solutions}) cudssMatrixDestroy(each);
  cudssDataDestroy(handle, data);
  cudssConfigDestroy(config);
  cudssDestroy(handle);
  return seconds;
}

BatchResult with_sluice(const BatchJob& job) {
  return on_gpu(job, [&](auto... arrays) { return sluice_seconds(job, {.arrays_on_gpu = true}, arrays...); });
}

BatchResult with_cudss(const BatchJob& job) {
  return on_gpu(job, [&](auto... arrays) { return cudss_seconds(job, arrays...); });
}

}  // namespace

int main(int argc, char** argv) { return sluice::bench::compare_batches({argv, argv + argc}, with_sluice, with_cudss); }
