#include "cpu/blas.hpp"

#include <cblas.h>
#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <limits>
#include <mutex>
#include <stdexcept>
#include <string_view>
#include <thread>

#include "sluice/kernels/blas.hpp"

// Only the build of OpenBLAS that has threads of its own defines this.
extern "C" [[gnu::weak]] int blas_thread_shutdown_();  // NOLINT(readability-identifier-naming)
// These are there if it is the build for OpenMP.
extern "C" [[gnu::weak]] int omp_get_max_threads();
extern "C" [[gnu::weak]] void omp_set_num_threads(int threads);

namespace sluice::kernels::cpu {
namespace {

/// OpenBLAS has one thread count for the whole process, so its guards are counted for the whole process too.
struct Guards {
  std::mutex mutex;
  int alive = 0;
  int callers_threads = 1;
  std::atomic<int> products = 0;  ///< Those that are inside OpenBLAS now. It only grows under the mutex.
  int most_products = 0;          ///< At one time. OpenBLAS keeps a buffer for each.
} guards;

/// OpenBLAS takes process-wide locks to change its threads and to find a product's buffer. The child of a fork would
/// wait for them for ever, so a fork waits until none of our calls is inside it.
void before_fork() {
  guards.mutex.lock();
  while (guards.products > 0) std::this_thread::yield();
}
void after_fork() { guards.mutex.unlock(); }
[[maybe_unused]] const int fork_handlers = pthread_atfork(before_fork, after_fork, after_fork);

/// Where `ulimit -v` leaves no room for a buffer, OpenBLAS would try for ever.
void require_room_for_a_buffer() {
  constexpr std::size_t bytes = 130 << 20;
  void* const room = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (room == MAP_FAILED) throw std::bad_alloc();
  munmap(room, bytes);
}

struct ProductUnderWay {
  ProductUnderWay() {
    const std::lock_guard lock(guards.mutex);
    if (guards.products == guards.most_products) require_room_for_a_buffer();
    guards.most_products = std::max(guards.most_products, ++guards.products);
  }
  ProductUnderWay(const ProductUnderWay&) = delete;
  ProductUnderWay& operator=(const ProductUnderWay&) = delete;
  ~ProductUnderWay() { --guards.products; }
};

/// The build of OpenBLAS for OpenMP takes the thread count of whichever thread calls it, which no guard has set.
class SerialOpenMp {
 public:
  SerialOpenMp() {
    if (threads_ > 1) omp_set_num_threads(1);
  }
  SerialOpenMp(const SerialOpenMp&) = delete;
  SerialOpenMp& operator=(const SerialOpenMp&) = delete;
  ~SerialOpenMp() {
    if (threads_ > 1) omp_set_num_threads(threads_);
  }

 private:
  int threads_ =
      openblas_get_parallel() == OPENBLAS_OPENMP && omp_get_max_threads != nullptr ? omp_get_max_threads() : 1;
};

template <class T>
blasint leading_dimension(View<T> a) {
  if (a.stride > std::numeric_limits<blasint>::max()) throw std::length_error("a stride is too long for the BLAS");
  return static_cast<blasint>(std::max<Offset>({a.stride, a.rows, 1}));
}

}  // namespace

SingleThreadedBlas::SingleThreadedBlas() {
  const std::lock_guard lock(guards.mutex);
  if (guards.alive++ > 0) return;
  guards.callers_threads = openblas_get_num_threads();
  if (guards.callers_threads != 1) openblas_set_num_threads(1);
}

SingleThreadedBlas::~SingleThreadedBlas() {
  const std::lock_guard lock(guards.mutex);
  if (--guards.alive == 0 && guards.callers_threads != 1) openblas_set_num_threads(guards.callers_threads);
}

void stop_blas_threads() {
  openblas_set_num_threads(1);
  if (blas_thread_shutdown_ != nullptr) blas_thread_shutdown_();
}

BlasKernel blas_kernel() {
  BlasKernel kernel = {openblas_get_corename(), false};
#ifdef __x86_64__
  const auto among = [&](std::initializer_list<std::string_view> names) {
    return std::find(names.begin(), names.end(), kernel.name) != names.end();
  };
  if (__builtin_cpu_supports("avx2")) {
    kernel.generic =
        among({"Prescott", "Katmai", "Core2", "Nehalem", "Sandybridge", "Barcelona", "Opteron", "Unknown"});
  }
  if (__builtin_cpu_supports("avx512vl") && among({"Haswell", "Zen"})) kernel.generic = true;
#endif
  return kernel;
}

namespace blas {

template <class T>
void gemm(bool transposed, ConstView<T> a, ConstView<T> b, bool keep, View<T> c) {
  const auto call = [&](auto routine, auto alpha, auto beta) {
    routine(CblasColMajor, transposed ? CblasTrans : CblasNoTrans, CblasNoTrans, c.rows, c.cols, b.rows, alpha, a.data,
            leading_dimension(a), b.data, leading_dimension(b), beta, c.data, leading_dimension(c));
  };
  const ProductUnderWay product;
  const SerialOpenMp serial;
  const T alpha = -1;
  const T beta = keep ? 1 : 0;
  if constexpr (std::is_same_v<T, float>) call(cblas_sgemm, alpha, beta);
  if constexpr (std::is_same_v<T, double>) call(cblas_dgemm, alpha, beta);
  if constexpr (std::is_same_v<T, std::complex<float>>) call(cblas_cgemm, &alpha, &beta);
  if constexpr (std::is_same_v<T, std::complex<double>>) call(cblas_zgemm, &alpha, &beta);
}

#define INSTANTIATE(T) template void gemm(bool, ConstView<T>, ConstView<T>, bool, View<T>);
SLUICE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace blas
}  // namespace sluice::kernels::cpu
