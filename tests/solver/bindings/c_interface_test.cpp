#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <complex>
#include <memory>

#include "sluice/sluice.h"

namespace {

using testing::DoubleNear;
using testing::HasSubstr;
using testing::Pointwise;

using Handle = std::unique_ptr<sluice_solver, void (*)(sluice_solver*)>;

Handle create(int scalar, int index_base) {
  sluice_solver* solver = nullptr;
  EXPECT_EQ(sluice_create(scalar, index_base, &solver), SLUICE_OK);
  return {solver, sluice_destroy};
}

/// The matrix [0 2; 4 1], by rows.
class CInterface : public testing::Test {
 protected:
  int analyze() { return sluice_analyze(s, SLUICE_CSR, 2, 3, starts.data(), cols.data(), values.data()); }

  Handle handle = create(SLUICE_DOUBLE, 0);
  sluice_solver* s = handle.get();
  std::array<int32_t, 3> starts = {0, 1, 3}, cols = {1, 0, 1};
  std::array<double, 3> values = {2, 4, 1};
};

TEST_F(CInterface, SolvesRefactorsAndReports) {
  ASSERT_EQ(analyze(), SLUICE_OK);
  ASSERT_EQ(sluice_factor(s, values.data()), SLUICE_OK);
  std::array<double, 4> x = {4, 6, 2, 1};
  ASSERT_EQ(sluice_solve(s, SLUICE_PLAIN, 2, x.data(), x.data()), SLUICE_OK);
  EXPECT_THAT(x, Pointwise(DoubleNear(1e-15), {1.0, 2.0, 0.0, 1.0}));

  values[0] = 8;
  ASSERT_EQ(sluice_refactor(s, values.data()), SLUICE_OK);
  double phase[2], logarithm = 0, figure = 0;
  ASSERT_EQ(sluice_determinant(s, phase, &logarithm), SLUICE_OK);
  EXPECT_NEAR(phase[0] * std::exp(logarithm), -32, 1e-13);
  ASSERT_EQ(sluice_condition_estimate(s, &figure), SLUICE_OK);
  EXPECT_NEAR(figure, 8 * 9 / 32.0, 1e-13);
  ASSERT_EQ(sluice_get(s, "entries", &figure), SLUICE_OK);
  EXPECT_EQ(figure, 3);
  EXPECT_STREQ(sluice_message(s), "");
}

TEST_F(CInterface, TakesComplexTripletsThatCountFromOne) {
  using Complex = std::complex<float>;
  handle = create(SLUICE_COMPLEX_FLOAT, 1);
  s = handle.get();
  const int64_t i[] = {1, 2, 1}, j[] = {1, 2, 2}, order[] = {2, 1};
  const Complex a[] = {{0, 1}, {2, 0}, {1, 0}};
  Complex x[] = {{0, -1}, {5, 0}};
  ASSERT_EQ(sluice_set_permutation(s, 2, order), SLUICE_OK);
  ASSERT_EQ(sluice_analyze_64(s, SLUICE_TRIPLETS, 2, 3, i, j, a), SLUICE_OK);
  ASSERT_EQ(sluice_factor(s, a), SLUICE_OK);
  ASSERT_EQ(sluice_solve(s, SLUICE_ADJOINT, 1, x, x), SLUICE_OK);
  EXPECT_THAT(x, testing::ElementsAre(Complex(1), Complex(2)));
}

TEST_F(CInterface, ReportsASingularMatrixAndGoesOn) {
  ASSERT_EQ(analyze(), SLUICE_OK);
  const double singular[] = {2, 0, 1};
  EXPECT_EQ(sluice_factor(s, singular), SLUICE_SINGULAR);
  EXPECT_THAT(sluice_message(s), HasSubstr("singular"));
  EXPECT_EQ(sluice_factor(s, values.data()), SLUICE_OK);
}

TEST_F(CInterface, RefusesBadArguments) {
  sluice_solver* none = s;
  EXPECT_EQ(sluice_create(4, 0, &none), SLUICE_BAD_INPUT);
  EXPECT_EQ(sluice_factor(none, values.data()), SLUICE_BAD_INPUT);
  EXPECT_THAT(sluice_message(none), HasSubstr("sluice_create"));
  EXPECT_EQ(sluice_factor(s, values.data()), SLUICE_BAD_INPUT);
  EXPECT_EQ(sluice_set_option(s, "thread", 2), SLUICE_BAD_INPUT);
  EXPECT_THAT(sluice_message(s), HasSubstr("threads"));
  EXPECT_EQ(sluice_set_option(s, "threads", 1.5), SLUICE_BAD_INPUT);
  EXPECT_EQ(sluice_set_choice(s, "ordering", "best"), SLUICE_BAD_INPUT);
  EXPECT_EQ(sluice_analyze(s, SLUICE_CSR, 2, 3, starts.data(), nullptr, values.data()), SLUICE_BAD_INPUT);
  EXPECT_EQ(sluice_analyze(s, SLUICE_CSR, 2, 2, starts.data(), cols.data(), values.data()), SLUICE_BAD_INPUT);
  cols[0] = 2;
  EXPECT_EQ(analyze(), SLUICE_BAD_INPUT);
}

TEST_F(CInterface, NeverIgnoresALateOption) {
  ASSERT_EQ(analyze(), SLUICE_OK);
  ASSERT_EQ(sluice_set_option(s, "threads", 3), SLUICE_OK);
  EXPECT_EQ(sluice_factor(s, values.data()), SLUICE_BAD_INPUT);
  ASSERT_EQ(analyze(), SLUICE_OK);
  double threads = 0;
  sluice_get(s, "threads", &threads);
  EXPECT_EQ(threads, 3);
}

TEST_F(CInterface, CancelsFromItsCallback) {
  int answer = 1;
  const auto callback = [](double, double, void* context) { return *static_cast<int*>(context); };
  ASSERT_EQ(sluice_set_progress(s, callback, &answer), SLUICE_OK);
  ASSERT_EQ(analyze(), SLUICE_OK);
  EXPECT_EQ(sluice_factor(s, values.data()), SLUICE_CANCELLED);
  answer = 0;
  EXPECT_EQ(sluice_factor(s, values.data()), SLUICE_OK);
}

TEST_F(CInterface, TakesOneTriangleAndGivesItsInertia) {
  const std::array<int32_t, 2> lower_rows = {1, 1}, lower_cols = {0, 1};  // of [0 2; 2 1]
  const std::array<double, 2> lower = {2, 1};
  const auto factor_as = [&](const char* form) {
    EXPECT_EQ(sluice_set_choice(s, "form", form), SLUICE_OK);
    EXPECT_EQ(sluice_analyze(s, int{SLUICE_TRIPLETS} + SLUICE_SYMMETRIC, 2, 2, lower_rows.data(), lower_cols.data(),
                             lower.data()),
              SLUICE_OK);
    return sluice_factor(s, lower.data());
  };
  EXPECT_EQ(factor_as("cholesky"), SLUICE_INDEFINITE);
  ASSERT_EQ(factor_as("ldl"), SLUICE_OK);
  std::array<double, 2> x = {4, 4};
  EXPECT_EQ(sluice_solve(s, SLUICE_PLAIN, 1, x.data(), x.data()), SLUICE_OK);
  EXPECT_THAT(x, Pointwise(DoubleNear(1e-15), {1.0, 2.0}));
  int form = 0;
  EXPECT_EQ(sluice_get_form(s, &form), SLUICE_OK);
  EXPECT_EQ(form, SLUICE_LDL);
  std::array<int64_t, 3> counts = {};
  EXPECT_EQ(sluice_inertia(s, counts.data()), SLUICE_OK);
  EXPECT_THAT(counts, testing::ElementsAre(1, 1, 0));
}

}  // namespace
