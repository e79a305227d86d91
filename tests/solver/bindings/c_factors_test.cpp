// The C interface to what is done with factors, counted from 1 as in Fortran.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <vector>

#include "sluice/sluice.h"

namespace {

/// The matrix [2 -1 0; -1 2 -1; 0 -1 2], whose inverse is [3 2 1; 2 4 2; 1 2 3] / 4.
class CFactors : public testing::Test {
 protected:
  CFactors() { sluice_create(SLUICE_DOUBLE, 1, &s); }
  ~CFactors() override { sluice_destroy(s); }

  void factor() {
    ASSERT_EQ(sluice_analyze(s, SLUICE_CSR, 3, 7, starts.data(), cols.data(), values.data()), SLUICE_OK);
    ASSERT_EQ(sluice_factor(s, values.data()), SLUICE_OK) << sluice_message(s);
  }
  static auto is_near(const std::vector<double>& expected) {
    return testing::Pointwise(testing::DoubleNear(1e-14), expected);
  }
  /// One of the extracted matrices, dense and by columns.
  std::vector<double> extracted(int matrix, int64_t entries) {
    std::array<int64_t, 4> own_starts{};
    std::vector<int32_t> rows(entries);
    std::vector<double> numbers(entries), dense(9);
    EXPECT_EQ(sluice_get_extracted(s, matrix, own_starts.data(), rows.data(), numbers.data()), SLUICE_OK);
    for (int j = 0; j < 3; ++j) {
      for (int64_t k = own_starts[j] - 1; k < own_starts[j + 1] - 1; ++k) dense[rows[k] - 1 + 3 * j] = numbers[k];
    }
    return dense;
  }

  sluice_solver* s = nullptr;
  std::array<int32_t, 4> starts = {1, 3, 6, 8};
  std::array<int32_t, 7> cols = {1, 2, 1, 2, 3, 2, 3};
  std::array<double, 7> values = {2, -1, -1, 2, -1, -1, 2};
};

TEST_F(CFactors, AppliesAndSolvesWithLeadingDimensions) {
  factor();
  const std::array<double, 8> b = {4, 0, 0, NAN, NAN, 0, 4, 0};
  std::vector<double> x(7, 9);
  ASSERT_EQ(sluice_apply(s, SLUICE_PLAIN, 2, b.data(), 5, x.data(), 4), SLUICE_OK);
  EXPECT_THAT(x, is_near({3, 2, 1, 9, 2, 4, 2}));
  ASSERT_EQ(sluice_solve_with(s, SLUICE_TRANSPOSE, 2, b.data(), 5, x.data(), 0, 1e-6, 0), SLUICE_OK);
  EXPECT_THAT(x, is_near({3, 2, 1, 2, 4, 2, 2}));
  EXPECT_EQ(sluice_apply(s, SLUICE_PLAIN, 2, b.data(), 2, x.data(), 4), SLUICE_BAD_INPUT);
}

TEST_F(CFactors, SolvesForChosenRowsAndByHalves) {
  factor();
  const std::array<int64_t, 3> sides = {1, 2, 3};
  const std::array<int64_t, 2> rows = {3, 2};
  const std::array<double, 2> loads = {4, 8};
  std::vector<double> x(2);
  ASSERT_EQ(sluice_solve_rows(s, SLUICE_PLAIN, 2, sides.data(), rows.data(), loads.data(), 1, rows.data(), x.data()),
            SLUICE_OK);
  EXPECT_THAT(x, is_near({3, 4}));
  x = {4, 0, 0};
  for (const int operation : {SLUICE_PLAIN, SLUICE_ADJOINT})
    ASSERT_EQ(sluice_solve_half(s, operation, 1, x.data(), x.data()), SLUICE_OK);
  EXPECT_THAT(x, is_near({3, 2, 1}));
}

TEST_F(CFactors, ExtractsTheFactorsAndTheInverse) {
  factor();
  std::array<int64_t, 2> entries{};
  std::array<int32_t, 3> p{}, q{};
  for (const int extraction : {SLUICE_L_AND_U, SLUICE_CHOLESKY_FACTOR}) {
    ASSERT_EQ(sluice_extract(s, extraction, entries.data()), SLUICE_OK);
    ASSERT_EQ(sluice_get_places(s, p.data(), q.data()), SLUICE_OK);
    const std::vector<double> l = extracted(0, entries[0]);
    const std::vector<double> u = extraction == SLUICE_L_AND_U ? extracted(1, entries[1]) : l;
    std::vector<double> product(9);
    for (int e = 0; e < 27; ++e) {
      const int i = p[e % 3] - 1, j = q[e / 3 % 3] - 1, k = e / 9;
      product[e % 9] += l[i + 3 * k] * (extraction == SLUICE_L_AND_U ? u[k + 3 * j] : u[j + 3 * k]);
    }
    EXPECT_THAT(product, is_near({2, -1, 0, -1, 2, -1, 0, -1, 2}));
  }
  ASSERT_EQ(sluice_extract(s, SLUICE_SELECTED_INVERSE, entries.data()), SLUICE_OK);
  EXPECT_THAT(extracted(0, entries[0]), is_near({0.75, 0.5, 0, 0.5, 1, 0.5, 0, 0.5, 0.75}));
  EXPECT_EQ(sluice_get_places(s, p.data(), q.data()), SLUICE_BAD_INPUT);
}

TEST_F(CFactors, SavesLoadsAndRefactorsOnPartOfThePattern) {
  factor();
  const std::string path = testing::TempDir() + "c_" + std::to_string(getpid()) + ".factors";
  ASSERT_EQ(sluice_save(s, path.c_str()), SLUICE_OK);
  EXPECT_EQ(sluice_save(s, (path + "/below").c_str()), SLUICE_SYSTEM_FAILURE);
  sluice_destroy(s);
  sluice_create(SLUICE_DOUBLE, 1, &s);
  ASSERT_EQ(sluice_load(s, path.c_str()), SLUICE_OK);
  std::remove(path.c_str());
  EXPECT_EQ(sluice_load(s, path.c_str()), SLUICE_BAD_INPUT);
  std::vector<double> x = {4, 0, 0};
  ASSERT_EQ(sluice_solve(s, SLUICE_PLAIN, 1, x.data(), x.data()), SLUICE_OK);
  EXPECT_THAT(x, is_near({3, 2, 1}));
  const std::array<int32_t, 3> diagonal = {1, 2, 3};
  ASSERT_EQ(sluice_refactor_pattern(s, SLUICE_TRIPLETS, 3, 3, diagonal.data(), diagonal.data(), x.data()), SLUICE_OK);
  ASSERT_EQ(sluice_solve(s, SLUICE_PLAIN, 1, x.data(), x.data()), SLUICE_OK);
  EXPECT_THAT(x, is_near({1, 1, 1}));
}

TEST_F(CFactors, FindsTheRankAndTheNullSpace) {
  values[0] = values[6] = 1;
  ASSERT_EQ(sluice_set_choice(s, "singular", "solve"), SLUICE_OK);
  factor();
  int64_t rank = 0;
  std::vector<double> basis(3), x = {1, 0, -1};
  ASSERT_EQ(sluice_rank(s, &rank), SLUICE_OK);
  ASSERT_EQ(rank, 2);
  ASSERT_EQ(sluice_null_space(s, SLUICE_PLAIN, basis.data()), SLUICE_OK);
  EXPECT_THAT(basis, is_near(std::vector(3, std::copysign(std::sqrt(1 / 3.0), basis[0]))));
  ASSERT_EQ(sluice_solve(s, SLUICE_PLAIN, 1, x.data(), x.data()), SLUICE_OK);
  EXPECT_THAT(x, is_near({1, 0, -1}));
  EXPECT_EQ(sluice_solve(s, SLUICE_PLAIN, 1, basis.data(), x.data()), SLUICE_SINGULAR);
}

TEST_F(CFactors, CondensesAndExpands) {
  const std::array<int64_t, 2> keep = {3, 1};
  ASSERT_EQ(sluice_set_keep(s, 2, keep.data()), SLUICE_OK);
  factor();
  std::vector<double> matrix(4), b = {0, 0, 4}, g(2), kept_x = {3, 1};
  ASSERT_EQ(sluice_schur(s, matrix.data()), SLUICE_OK);
  EXPECT_THAT(matrix, is_near({1.5, -0.5, -0.5, 1.5}));
  ASSERT_EQ(sluice_condense(s, 1, b.data(), g.data()), SLUICE_OK);
  EXPECT_THAT(g, is_near({4, 0}));
  ASSERT_EQ(sluice_expand(s, 1, b.data(), kept_x.data(), b.data()), SLUICE_OK);
  EXPECT_THAT(b, is_near({1, 2, 3}));
  EXPECT_EQ(sluice_solve(s, SLUICE_PLAIN, 1, b.data(), b.data()), SLUICE_BAD_INPUT);
}

TEST_F(CFactors, ABatchNamesItsSingularSystemAndSolvesTheOthers) {
  EXPECT_EQ(sluice_batch_factor(s, 1, values.data()), SLUICE_BAD_INPUT);
  ASSERT_EQ(sluice_batch_analyze(s, SLUICE_CSR, 3, 7, starts.data(), cols.data()), SLUICE_OK);
  std::vector<double> all;
  for (const double scale : {1, 0, 2}) {
    for (const double value : values) all.push_back(scale * value);
  }
  EXPECT_EQ(sluice_batch_factor(s, 3, all.data()), SLUICE_SINGULAR);
  EXPECT_THAT(sluice_message(s), testing::HasSubstr("1 of 3 systems failed; system 2: "));
  std::vector<double> x = {4, 0, 0, 1, 1, 1, 0, 0, 8};
  EXPECT_EQ(sluice_batch_solve(s, SLUICE_PLAIN, x.data(), x.data()), SLUICE_SINGULAR);
  EXPECT_THAT(x, testing::Pointwise(testing::NanSensitiveDoubleNear(1e-14),
                                    std::vector<double>{3, 2, 1, NAN, NAN, NAN, 1, 2, 3}));
  std::array<int, 3> statuses{}, doubtful{};
  ASSERT_EQ(sluice_batch_outcomes(s, statuses.data(), doubtful.data()), SLUICE_OK);
  EXPECT_THAT(statuses, testing::ElementsAre(SLUICE_OK, SLUICE_SINGULAR, SLUICE_OK));
  double order = 0;
  ASSERT_EQ(sluice_get(s, "order", &order), SLUICE_OK);
  EXPECT_EQ(order, 3);
  factor();
  EXPECT_EQ(sluice_batch_solve(s, SLUICE_PLAIN, x.data(), x.data()), SLUICE_BAD_INPUT);
}

}  // namespace
