#pragma once

#include "cpu/routines.hpp"
#include "dense.hpp"

namespace sluice::kernels::test {

template <class T>
class CpuTest : public testing::Test {
 protected:
  cpu::Routines<T> kernels = {};
  std::mt19937 random{1};
};

/// A typed test whose body runs once for each instruction set of this CPU, with its routines in `this->kernels`.
#define CPU_TEST(Suite, Name)                                                          \
  template <class TypeParam>                                                           \
  struct Suite##Name : Suite<TypeParam> {                                              \
    void TestBody() override;                                                          \
    explicit Suite##Name(const cpu::Routines<TypeParam>& set) { this->kernels = set; } \
  };                                                                                   \
  TYPED_TEST(Suite, Name) {                                                            \
    for (const cpu::Routines<TypeParam>& set : cpu::supported_routines<TypeParam>()) { \
      SCOPED_TRACE(set.instruction_set);                                               \
      Suite##Name<TypeParam>(set).TestBody();                                          \
    }                                                                                  \
  }                                                                                    \
  template <class TypeParam>                                                           \
  void Suite##Name<TypeParam>::TestBody()

}  // namespace sluice::kernels::test
