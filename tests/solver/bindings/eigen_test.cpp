#include "sluice/eigen.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "sluice/runtime.hpp"

namespace {

using Real = Eigen::SparseMatrix<double>;

/// Unsymmetric, with a zero on the diagonal and the determinant -24 * unit^3. It is left uncompressed.
template <class Matrix>
Matrix small_matrix(typename Matrix::Scalar unit) {
  Matrix a(3, 3);
  a.insert(0, 1) = 2.0 * unit;
  a.insert(1, 0) = 3.0 * unit;
  a.insert(1, 1) = 5.0 * unit;
  a.insert(2, 0) = unit;
  a.insert(2, 2) = 4.0 * unit;
  return a;
}

TEST(EigenInterface, SolvesWithTheMatrixItsTransposeAndItsAdjoint) {
  using Matrix = Eigen::SparseMatrix<std::complex<double>, Eigen::RowMajor, std::int64_t>;
  const auto a = small_matrix<Matrix>({1, 2});
  const sluice::SparseLU<Matrix> lu(a);
  const Eigen::MatrixXcd b = Eigen::MatrixXcd::Random(3, 2);
  Eigen::MatrixXcd x = lu.solve(b);
  EXPECT_TRUE(b.isApprox(a * x));
  x = lu.transpose().solve(b);
  EXPECT_TRUE(b.isApprox(a.transpose() * x));
  x = lu.adjoint().solve(b);
  EXPECT_TRUE(b.isApprox(a.adjoint() * x));
  EXPECT_EQ(lu.info(), Eigen::Success);
  EXPECT_LT(std::abs(lu.determinant() + 24.0 * std::pow(std::complex<double>(1, 2), 3)), 1e-11);
}

TEST(EigenInterface, GivesTheFactorsWithEigensMeaning) {
  Real a = small_matrix<Real>(1);
  sluice::SparseLU<Real> lu;
  lu.isSymmetric(true);
  lu.setPivotThreshold(1);
  for (int round = 0; round < 2; ++round, a *= 3) {
    lu.compute(a);
    const Eigen::MatrixXd permuted = lu.rowsPermutation() * Eigen::MatrixXd(a) * lu.colsPermutation().inverse();
    EXPECT_TRUE(permuted.isApprox(Eigen::MatrixXd(lu.matrixL().toSparse() * lu.matrixU().toSparse())));
    EXPECT_EQ(lu.nnzL() + lu.nnzU(), (Eigen::MatrixXd(lu.matrixL()).array() != 0).count() +
                                         (Eigen::MatrixXd(lu.matrixU()).array() != 0).count());
    const Eigen::VectorXd b = Eigen::VectorXd::LinSpaced(3, 1, 3);
    Eigen::VectorXd y = lu.rowsPermutation() * b;
    lu.matrixL().solveInPlace(y);
    EXPECT_TRUE(b.isApprox(a * (lu.colsPermutation().inverse() * lu.matrixU().solve(y))));
  }
  lu.setPivotThreshold(2);
  EXPECT_EQ(lu.compute(a).info(), Eigen::InvalidInput);

  const Real normal = Real(a.transpose()) * a;
  const sluice::SimplicialLLT<Real> llt(normal);
  const Eigen::MatrixXd permuted = llt.permutationP() * Eigen::MatrixXd(normal) * llt.permutationPinv();
  EXPECT_TRUE(permuted.isApprox(Eigen::MatrixXd(llt.matrixL().toSparse() * llt.matrixU().toSparse())));
}

TEST(EigenInterface, RunsOnTheCallersRuntime) {
  sluice::SparseLU<Real> lu(std::make_shared<sluice::runtime::Runtime>(sluice::runtime::Config{.workers = 5}), {});
  EXPECT_NEAR(lu.compute(small_matrix<Real>(1)).solve(Eigen::Vector3d(2, 8, 5)).eval().sum(), 3, 1e-14);
  EXPECT_EQ(lu.solver().statistics().threads, 5);
}

TEST(EigenInterface, AnalyzesAPatternWithoutValuesAndFollowsChanges) {
  sluice::SparseLU<Real> lu;
  lu.analyzePattern(small_matrix<Real>(0));
  EXPECT_EQ(lu.info(), Eigen::Success);
  for (const double unit : {1.0, -2.0}) {
    lu.factorize(small_matrix<Real>(unit));
    EXPECT_NEAR(lu.logAbsDeterminant(), std::log(24 * std::abs(std::pow(unit, 3))), 1e-14);
    EXPECT_EQ(lu.signDeterminant(), unit > 0 ? -1 : 1);
  }
  Real grown = small_matrix<Real>(1);
  grown.insert(0, 0) = 2;
  lu.factorize(grown);
  EXPECT_NEAR(lu.determinant(), 16, 1e-13);
}

TEST(EigenInterface, TakesExpressionsAndSparseRightHandSides) {
  const Real a = small_matrix<Real>(1);
  const sluice::SparseLU<Real> lu(a);
  const Real identity = lu.solve(a);
  EXPECT_TRUE(Eigen::MatrixXd(identity).isIdentity());
  const Eigen::SparseVector<double> column = a.col(1), unit = lu.solve(column);
  EXPECT_TRUE(Eigen::VectorXd(unit).isApprox(Eigen::Vector3d(0, 1, 0)));
  Eigen::MatrixXd rows = Eigen::MatrixXd::Zero(2, 3);
  rows.row(1).transpose() = lu.solve(a * Eigen::Vector3d(1, 2, 3));
  EXPECT_TRUE(rows.row(1).isApprox(Eigen::RowVector3d(1, 2, 3)));
}

TEST(EigenInterface, ReportsAFailedColumnOfASparseRightHandSide) {
  for (const int order : {5, 40}) {
    Real a(order, order), b(order, order);
    a.setIdentity();
    b.setIdentity();
    a.coeffRef(0, 0) = 1e-200;
    b.coeffRef(0, 0) = 1e200;
    const sluice::SparseLU<Real> lu(a);
    const auto check = [&](const Real& x) {
      EXPECT_EQ(lu.info(), Eigen::NumericalIssue);
      EXPECT_THAT(lu.lastErrorMessage(), testing::HasSubstr("overflows"));
      EXPECT_TRUE(std::isnan(x.coeff(0, 0)));
      EXPECT_TRUE(order == 5 || x.coeff(39, 39) == 1);
      EXPECT_EQ(Real(lu.solve(a)).nonZeros(), order);
      EXPECT_EQ(lu.info(), Eigen::Success);
    };
    check(lu.solve(b));
    check(lu.transpose().solve(b));
    check(lu.adjoint().solve(b));
  }
}

TEST(EigenInterface, ReportsFailuresAndGivesNoStaleSolution) {
  sluice::SparseLU<Real> lu(small_matrix<Real>(1));
  lu.factorize(small_matrix<Real>(0));
  const Eigen::VectorXd x = lu.solve(Eigen::VectorXd::Ones(3));
  EXPECT_TRUE(x.array().isNaN().all());
  EXPECT_EQ(lu.info(), Eigen::NumericalIssue);
  EXPECT_THAT(lu.lastErrorMessage(), testing::HasSubstr("singular"));
  EXPECT_EQ(lu.compute(Real(2, 3)).info(), Eigen::InvalidInput);
  EXPECT_EQ(lu.compute(small_matrix<Real>(1)).info(), Eigen::Success);
}

TEST(EigenInterface, TheSimplicialSolversReadOneTriangle) {
  const Real a = Eigen::Matrix2d({{4, -7}, {1, 3}}).sparseView();
  sluice::SimplicialLLT<Real> llt(a);
  EXPECT_TRUE(llt.solve(Eigen::Vector2d(6, 7)).eval().isApprox(Eigen::Vector2d(1, 2)));
  EXPECT_NEAR(llt.determinant(), 11, 1e-13);
  EXPECT_EQ(llt.compute(-a).info(), Eigen::NumericalIssue);
  EXPECT_EQ(llt.compute(a.transpose()).info(), Eigen::NumericalIssue);
  EXPECT_EQ(llt.inertia(), (sluice::Inertia{1, 1, 0}));
  EXPECT_EQ(llt.info(), Eigen::NumericalIssue);
  EXPECT_EQ(llt.setShift(10).compute(a.transpose()).info(), Eigen::Success);
  EXPECT_NEAR(llt.determinant(), 14 * 13 - 49, 1e-12);

  using Complex = Eigen::SparseMatrix<std::complex<double>>;
  const Complex upper = (std::complex<double>(0, 1) * Eigen::Matrix2d({{0, 2}, {9, 0}})).sparseView();
  sluice::SimplicialLDLT<Complex, Eigen::Upper> ldlt(upper);
  EXPECT_TRUE(ldlt.solve(Eigen::Vector2cd(2, 4)).eval().isApprox(std::complex<double>(0, 1) * Eigen::Vector2cd(2, -1)));
  EXPECT_EQ(ldlt.inertia(), (sluice::Inertia{1, 1, 0}));
}

}  // namespace
