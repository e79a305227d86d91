#pragma once

#include <string>

#include "sluice/kernels/cpu.hpp"

struct cublasContext;

namespace sluice::kernels::cuda {

/// Loads cuBLAS, or tells why that fails.
std::string blas_problem();

/// cuBLAS on one stream. The library is opened at the first call: a run that stays on the CPU never maps it.
template <class T>
class Blas {
 public:
  explicit Blas(void* stream) : stream_(stream) {}
  Blas(const Blas&) = delete;
  Blas& operator=(const Blas&) = delete;
  ~Blas();

  /// c -= a b, or c -= transpose(a) b.
  void subtract_product(bool transposed, View<const T> a, View<const T> b, View<T> c);
  void solve_triangle(Triangle triangle, View<const T> lu, View<T> b);

 private:
  void open();

  void* stream_;
  cublasContext* handle_ = nullptr;
};

}  // namespace sluice::kernels::cuda
