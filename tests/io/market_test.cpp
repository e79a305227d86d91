#include <clocale>

#include "reading.hpp"

namespace sluice::io {
namespace {

const std::string clean = market("coordinate real general\n2 2 3\n1 1 4\n2 1 -0.5\n2 2 1e3\n");
const Rows clean_rows = {{4, 0}, {-0.5, 1000}};

std::string with_entries(const std::string& lines) { return market("coordinate real general\n2 2 2\n") + lines; }

double number(const std::string& word) {
  return parse_matrix(market("coordinate real general\n1 1 1\n1 1 ") + word, "A").matrix.values.at(0);
}

std::string utf16(const std::string& text, bool big_endian) {
  std::string wide;
  for (const char c : text) wide += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return wide;
}

TEST(Market, ReadsEachField) {
  EXPECT_EQ(rows_in(clean), clean_rows);
  EXPECT_EQ(rows_in(market("coordinate integer general\n1 2 1\n1 2 -7\n")), (Rows{{0, -7}}));
  EXPECT_EQ(rows_in(market("coordinate complex general\n1 2 2\n1 1 1 -2\n1 2 (3, 4)\n")), (Rows{{1. - 2i, 3. + 4i}}));
  EXPECT_EQ(rows_in(market("array real general\n2 2\n1\n2\n3\n4\n")), (Rows{{1, 3}, {2, 4}}));
}

TEST(Market, GivesAPatternOnesAndSaysSo) {
  const MatrixFile file = parse_matrix(market("coordinate pattern symmetric\n2 2 2\n1 1\n2 1\n"), "A");
  EXPECT_EQ(rows_of(file), (Rows{{1, 1}, {1, 0}}));
  EXPECT_THAT(file.notes, ElementsAre(HasSubstr("ones")));
}

TEST(Market, MirrorsEitherTriangle) {
  EXPECT_EQ(rows_in(market("coordinate real symmetric\n2 2 2\n1 1 3\n2 1 5\n")), (Rows{{3, 5}, {5, 0}}));
  EXPECT_EQ(rows_in(market("coordinate real symmetric\n2 2 2\n1 1 3\n1 2 5\n")), (Rows{{3, 5}, {5, 0}}));
  EXPECT_EQ(rows_in(market("coordinate real skew-symmetric\n2 2 1\n2 1 5\n")), (Rows{{0, -5}, {5, 0}}));
  EXPECT_EQ(rows_in(market("coordinate real skew-symmetric\n2 2 1\n1 2 5\n")), (Rows{{0, 5}, {-5, 0}}));
  EXPECT_EQ(rows_in(market("coordinate complex hermitian\n2 2 1\n2 1 1 2\n")), (Rows{{0, 1. - 2i}, {1. + 2i, 0}}));
  EXPECT_EQ(rows_in(market("coordinate complex symmetric\n2 2 1\n2 1 1 2\n")), (Rows{{0, 1. + 2i}, {1. + 2i, 0}}));
  EXPECT_EQ(rows_in(market("array real symmetric\n2 2\n1\n2\n3\n")), (Rows{{1, 2}, {2, 3}}));
  EXPECT_EQ(rows_in(market("array real skew-symmetric\n3 3\n1\n2\n3\n")), (Rows{{0, -1, -2}, {1, 0, -3}, {2, 3, 0}}));
}

TEST(Market, SumsDuplicates) { EXPECT_EQ(rows_in(with_entries("1 2 1\n1 2 2.5\n")), (Rows{{0, 3.5}, {0, 0}})); }

TEST(Market, ReadsUntidyFilesLikeCleanOnes) {
  const std::string untidy[] = {
      replaced(clean, "MatrixMarket matrix coordinate real", "matrixMARKET Matrix COORDINATE Real"),
      "\xEF\xBB\xBF" + clean,
      "\xFF\xFE" + utf16(replaced(clean, "\n", "\r\n"), false),
      "\xFE\xFF" + utf16(clean, true),
      utf16(clean, false),
      replaced(clean, "\n", "\r\n"),
      replaced(clean, "\n", "\r"),
      replaced(clean, " ", "\t"),
      replaced(clean, " ", "\xC2\xA0"),
      "  " + replaced(clean, "\n", "  \n   "),
      "\n" + replaced(clean, "\n", "\n\n% a comment\n \t\n# another\n"),
      replaced(clean, "4\n", "4 % the first\n"),
      replaced(clean, "2 1 ", "2.0 1.000000e+00 "),
      clean.substr(1),
      clean.substr(0, clean.size() - 1),
      clean + "\x1A",
  };
  for (const std::string& text : untidy) EXPECT_EQ(rows_in(text), clean_rows) << text;
}

TEST(Market, ReadsNumbersAsFortranAndPeopleWriteThem) {
  for (const char* word : {"+12.5", "1.25D+01", "1.25d1", ".125E2", "125e-1", "0012.50", "125.Q-1", "0.125+002"}) {
    EXPECT_EQ(number(word), 12.5) << word;
  }
  EXPECT_EQ(number("0.5-100"), 0.5e-100);
  EXPECT_EQ(number("\u22122"), -2);
  EXPECT_EQ(number("1e-999"), 0);
  EXPECT_EQ(number("4.9e-324"), std::numeric_limits<double>::denorm_min());
  // Just above a tie, which only the last digit shows.
  EXPECT_EQ(number("9007199254740993." + std::string(2000, '0') + "1"), 9007199254740994.0);
}

TEST(Market, IgnoresTheLocale) {
  if (std::setlocale(LC_ALL, "de_DE.UTF-8") == nullptr) GTEST_SKIP() << "the locale de_DE.UTF-8 is not installed";
  EXPECT_EQ(rows_in(clean), clean_rows);
  EXPECT_EQ(number("1.25D+01"), 12.5);
  std::setlocale(LC_ALL, "C");
}

TEST(Market, RefusesBadEntriesAtTheirLine) {
  const std::pair<const char*, const char*> faults[] = {
      {"3 1 1", "row index '3' is out of range"},
      {"1 0 1", "zero-based"},
      {"1 -1 1", "out of range"},
      {"1.5 1 1", "not a whole number"},
      {"18446744073709551617 1 1", "out of range"},
      {"1 1 2.5x", "only partly a number"},
      {"1 1 0x10", "only partly a number"},
      {"1 1 1.2.3", "only partly a number"},
      {"1 1 1-2", "only partly a number"},
      {"1 1 1e", "only partly a number"},
      {"1 1 2,5", "decimal comma"},
      {"1,1,2.5", "comma"},
      {"1 1 nan", "not finite"},
      {"1 1 -Infinity", "not finite"},
      {"1 1 1e309", "overflows"},
      {"1 1 ****", "not a number"},
      {"1 1", "no value"},
      {"1 1 2 3", "extra word"},
  };
  for (const auto& [line, cause] : faults) {
    EXPECT_THAT(refusal(with_entries(std::string("2 2 1\n% comment\n") + line + "\n")), says("A:5", cause));
  }
}

TEST(Market, RefusesTheWrongNumberOfEntries) {
  EXPECT_THAT(refusal(with_entries("1 1 1\n")), says("A:3", "too few entries"));
  EXPECT_THAT(refusal(with_entries("1 1 1\n2 2 1\n\n1 2 1\n2 1 1\n")), says("A:6", "too many entries"));
}

TEST(Market, RefusesWhatContradictsTheBanner) {
  EXPECT_THAT(refusal(market("coordinate real symmetric\n2 2 2\n2 1 5\n1 2 5\n")), says("A:4", "both triangles"));
  EXPECT_THAT(refusal(market("coordinate real symmetric\n2 3 0\n")), says("A:2", "must be square"));
  EXPECT_THAT(refusal(market("coordinate real skew-symmetric\n1 1 1\n1 1 5\n")), says("A:3", "must be zero"));
  EXPECT_THAT(refusal(market("coordinate complex hermitian\n1 1 1\n1 1 5 1\n")), says("A:3", "must be real"));
  EXPECT_THAT(refusal(market("array complex hermitian\n2 2\n5 1\n1 1\n1 0\n")), says("A:2", "entry (1, 1)"));
  EXPECT_THAT(refusal(market("coordinate integer general\n1 1 1\n1 1 2.5\n")), says("A:3", "not an integer"));
  EXPECT_THAT(refusal(market("coordinate complex general\n1 1 1\n1 1 2.5\n")), says("A:3", "imaginary part"));
  EXPECT_THAT(refusal(market("coordinate rael general\n1 1 0\n")), says("A:1", "'rael' is not one of"));
}

TEST(Market, BelievesNoHeaderBeyondTheFile) {
  EXPECT_THAT(refusal(market("coordinate real general\n9 9 1000000000000\n1 1 1\n")), says("A:2", "out of range"));
  EXPECT_THAT(refusal(market("coordinate real general\n2000000000 2000000000 1\n1 1 1\n")), says("A:2", "range"));
  EXPECT_THAT(refusal(market("coordinate real symmetric\n9 9 99000000000\n1 1 1\n")), says("A:3", "too few"));
  EXPECT_THAT(refusal(market("array real general\n300000 300000\n1\n")), says("A:3", "too few"));
}

TEST(Market, NamesWhatWasSavedInPlaceOfAMatrix) {
  EXPECT_THAT(refusal(""), says("A:1", "empty"));
  EXPECT_THAT(refusal("\n<!DOCTYPE html>\n<html>"), says("A:1", "HTML"));
  EXPECT_THAT(refusal("MATLAB 5.0 MAT-file, Platform: GLNXA64"), says("A", "MAT-file"));
  EXPECT_THAT(refusal("4\n5\n"), says("A:1", "no Matrix Market banner"));
}

}  // namespace
}  // namespace sluice::io
