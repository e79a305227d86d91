#include "cuda/blas.hpp"

#include <cublas_v2.h>
#include <dlfcn.h>

#include <string>

#include "sluice/kernels/gpu_kernels.hpp"

namespace sluice::kernels::cuda {
namespace {

void* open_library() {
  const std::string name = "libcublas.so." + std::to_string(CUBLAS_VER_MAJOR);
  void* library = dlopen(name.c_str(), RTLD_LAZY);
  if (library == nullptr) library = dlopen((SLUICE_CUDA_LIBRARY_DIR "/" + name).c_str(), RTLD_LAZY);
  if (library == nullptr) {
    throw GpuError("cannot load " + name + ": add its folder to LD_LIBRARY_PATH, or for Python install sluice[cuda" +
                   std::to_string(CUBLAS_VER_MAJOR) + "]");
  }
  return library;
}

template <class Function>
Function* find(const std::string& name) {
  static void* const library = open_library();
  void* symbol = dlsym(library, name.c_str());
  if (symbol == nullptr) throw GpuError("cuBLAS lacks " + name);
  return reinterpret_cast<Function*>(symbol);
}

/// The name of a routine for the scalar T, in the form that takes 64-bit sizes.
template <class T>
std::string routine(const char* name) {
  const char* letters = is_complex<T> ? "CZ" : "SD";
  return std::string("cublas") + letters[sizeof(Real<T>) == sizeof(double)] + name + "_v2_64";
}

void check(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw GpuError(std::string("cuBLAS ") + call + " failed with status " + std::to_string(status));
}

}  // namespace

std::string blas_problem() {
  try {
    find<void()>(routine<double>("gemm"));
    return "";
  } catch (const GpuError& error) {
    return error.what();
  }
}

template <class T>
Blas<T>::~Blas() {
  if (handle_ != nullptr) find<decltype(cublasDestroy_v2)>("cublasDestroy_v2")(handle_);
}

template <class T>
void Blas<T>::open() {
  if (handle_ != nullptr) return;
  check(find<decltype(cublasCreate_v2)>("cublasCreate_v2")(&handle_), "create");
  check(find<decltype(cublasSetStream_v2)>("cublasSetStream_v2")(handle_, static_cast<cudaStream_t>(stream_)),
        "set stream");
}

template <class T>
void Blas<T>::subtract_product(bool transposed, View<const T> a, View<const T> b, View<T> c) {
  using Gemm = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, Offset, Offset, Offset, const T*,
                              const T*, Offset, const T*, Offset, const T*, T*, Offset);
  static Gemm* const gemm = find<Gemm>(routine<T>("gemm"));
  open();
  alignas(16) const T minus_one = -1;
  alignas(16) const T one = 1;
  check(gemm(handle_, transposed ? CUBLAS_OP_T : CUBLAS_OP_N, CUBLAS_OP_N, c.rows, c.cols, b.rows, &minus_one, a.data,
             a.stride, b.data, b.stride, &one, c.data, c.stride),
        "gemm");
}

template <class T>
void Blas<T>::solve_triangle(Triangle triangle, View<const T> lu, View<T> b) {
  using Trsm = cublasStatus_t(cublasHandle_t, cublasSideMode_t, cublasFillMode_t, cublasOperation_t, cublasDiagType_t,
                              Offset, Offset, const T*, const T*, Offset, T*, Offset);
  static Trsm* const trsm = find<Trsm>(routine<T>("trsm"));
  open();
  alignas(16) const T one = 1;
  const bool lower = is_lower(triangle);
  const bool plain = !is_transposed(triangle);
  check(trsm(handle_, CUBLAS_SIDE_LEFT, lower ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER,
             plain ? CUBLAS_OP_N : CUBLAS_OP_T, lower ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT, b.rows, b.cols, &one,
             lu.data, lu.stride, b.data, b.stride),
        "trsm");
}

#define SLUICE_INSTANTIATE(T) template class Blas<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::kernels::cuda
