#include "sluice/kernels/blas.hpp"

#include <cblas.h>
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <thread>

#include "cpu/blas.hpp"

namespace sluice::kernels::test {
namespace {

TEST(Blas, LastGuardRestoresTheCallersThreads) {
  const int before = openblas_get_num_threads();
  openblas_set_num_threads(2);
  const int callers = openblas_get_num_threads();
  {
    const cpu::SingleThreadedBlas outer;
    std::thread([] { const cpu::SingleThreadedBlas inner; }).join();
    EXPECT_EQ(openblas_get_num_threads(), 1);
  }
  EXPECT_EQ(openblas_get_num_threads(), callers);
  openblas_set_num_threads(before);
}

/// Large enough for OpenBLAS to want a buffer, and threads.
void multiply() {
  constexpr Index order = 400;
  std::vector<double> a(order * order, 1), c(order * order);
  const View<const double> ones{a.data(), order, order, order};
  cpu::blas::gemm<double>(false, ones, ones, false, {c.data(), order, order, order});
  EXPECT_EQ(c.back(), -order);
}

TEST(Blas, TheBuildForOpenMpStartsNoThreadsFromAWorker) {
  if (openblas_get_parallel() != OPENBLAS_OPENMP) GTEST_SKIP() << "this OpenBLAS is not built for OpenMP";
  const auto threads = [] { return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}); };
  const cpu::SingleThreadedBlas guard;
  std::thread([&] {
    reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT, "omp_set_num_threads"))(4);
    const auto before = threads();
    multiply();
    EXPECT_EQ(threads(), before);
  }).join();
}

#if !defined(SLUICE_ADDRESS_SANITIZER) && !defined(SLUICE_THREAD_SANITIZER)
[[noreturn]] void multiply_in_little_address_space() {
  alarm(20);
  cpu::stop_blas_threads();
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlimit limit{pages * getpagesize() + (20 << 20), RLIM_INFINITY};
  setrlimit(RLIMIT_AS, &limit);
  try {
    multiply();
  } catch (const std::bad_alloc&) {
    std::_Exit(4);
  }
  std::_Exit(0);
}

TEST(Blas, NoRoomForItsBufferIsAnError) {
  testing::FLAGS_gtest_death_test_style = "threadsafe";
  EXPECT_EXIT(multiply_in_little_address_space(), testing::ExitedWithCode(4), "");
}
#endif

#ifdef __x86_64__
[[noreturn]] void print_kernel_and_exit() {
  const cpu::BlasKernel kernel = cpu::blas_kernel();
  std::cerr << kernel.name << (kernel.generic ? " is generic" : " suits") << '\n';
  std::_Exit(0);
}

/// OpenBLAS picks its kernel as it is loaded, so each one is tried in a new process.
TEST(Blas, AKernelThatLeavesTheCpusVectorsUnusedIsGeneric) {
  if (std::string(openblas_get_config()).find("DYNAMIC_ARCH") == std::string::npos || !__builtin_cpu_supports("avx2")) {
    GTEST_SKIP() << "there is no choice of kernels";
  }
  testing::FLAGS_gtest_death_test_style = "threadsafe";
  const bool avx512 = __builtin_cpu_supports("avx512vl");
  std::vector<std::pair<std::string, bool>> kernels = {{"Nehalem", true}, {"Haswell", avx512}};
  if (avx512) kernels.emplace_back("SkylakeX", false);
  for (const auto& [name, generic] : kernels) {
    setenv("OPENBLAS_CORETYPE", name.c_str(), 1);
    EXPECT_EXIT(print_kernel_and_exit(), testing::ExitedWithCode(0), name + (generic ? " is generic" : " suits"));
  }
  unsetenv("OPENBLAS_CORETYPE");
}
#endif

}  // namespace
}  // namespace sluice::kernels::test
