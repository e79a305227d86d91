#include "reading.hpp"

namespace sluice::io {
namespace {

std::string touching() { return bytes_of(SLUICE_FIXTURES "touching.rua"); }
const Rows touching_rows = {{-4, 0, -1}, {0, 0.25, 0}, {-1.5, 0, 8}};

TEST(HarwellBoeing, SplitsNumbersThatTouchByTheirColumns) {
  EXPECT_EQ(rows_in(touching()), touching_rows);
  EXPECT_EQ(rows_in(replaced(touching(), "\n", "\r\n")), touching_rows);
}

TEST(HarwellBoeing, ReadsAFullRightHandSideWithAnImpliedPoint) {
  const Contents b = parse_matrix(touching(), "A").right_hand_sides.value();
  EXPECT_EQ(rows_of(b), (Rows{{1}, {-2.5}, {3}}));
  EXPECT_THAT(b.notes, ElementsAre(HasSubstr("(3F6.2)")));
}

TEST(HarwellBoeing, AppliesAScaleFactorOnlyWithoutAnExponent) {
  EXPECT_EQ(rows_in(replaced(touching(), " 8.000D+00", "      80.0")), touching_rows);
}

TEST(HarwellBoeing, TakesBlanksWhereTheWidthsAreWrong) {
  EXPECT_EQ(rows_in(replaced(touching(), "13213", "1 3 2 1 3")), touching_rows);
}

TEST(HarwellBoeing, MirrorsAndReadsSparseRightHandSides) {
  EXPECT_EQ(rows_of(read_matrix(SLUICE_FIXTURES "lower.rb")), (Rows{{2, 1. + 0.5i}, {1. - 0.5i, 3}}));
  const MatrixFile skew = read_matrix(SLUICE_FIXTURES "sparse.rza");
  EXPECT_EQ(rows_of(skew), (Rows{{0, -7}, {7, 0}}));
  EXPECT_EQ(rows_of(skew.right_hand_sides.value()), (Rows{{0}, {-0.5}}));
}

TEST(HarwellBoeing, TakesAWholeMatrixUnderASymmetricTypeAsItStands) {
  const MatrixFile file = parse_matrix(replaced(touching(), "RUA", "RSA"), "A");
  EXPECT_EQ(rows_of(file), touching_rows);
  EXPECT_THAT(file.notes, ElementsAre(HasSubstr("both triangles")));
}

TEST(HarwellBoeing, RefusesFaultsAtTheirLine) {
  EXPECT_THAT(refusal(replaced(touching(), "RUA", "RUE")), says("A:3", "elemental"));
  EXPECT_THAT(refusal(replaced(touching(), "(5I1)", "(5Z1)")), says("A:4", "not understood"));
  EXPECT_THAT(refusal(replaced(touching(), "1346", "1436")), says("A:6", "column pointer"));
  EXPECT_THAT(refusal(replaced(touching(), "1346", "1345")), says("A:6", "too few entries"));
  EXPECT_THAT(refusal(replaced(touching(), "13213", "14213")), says("A:7", "row index '4' is out of range"));
  EXPECT_THAT(refusal(replaced(replaced(touching(), "RUA", "RSA"), "13213", "12213")), says("A:7", "both triangles"));
  EXPECT_THAT(refusal(replaced(touching(), " 8.000D+00", "")), says("A:9", "does not have the 2 numbers"));
  EXPECT_THAT(refusal(touching().substr(0, touching().find("-1.000D"))), says("A:8", "too few entries"));
}

}  // namespace
}  // namespace sluice::io
