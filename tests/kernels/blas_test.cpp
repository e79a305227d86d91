#include "sluice/kernels/blas.hpp"

#include <cblas.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>
#include <thread>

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
