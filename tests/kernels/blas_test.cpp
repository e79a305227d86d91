#include "sluice/kernels/blas.hpp"

#include <cblas.h>
#include <gtest/gtest.h>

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

TEST(Blas, KernelIsNamed) { EXPECT_EQ(cpu::blas_kernel().name, openblas_get_corename()); }

}  // namespace
}  // namespace sluice::kernels::test
