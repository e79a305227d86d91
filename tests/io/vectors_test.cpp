#include "reading.hpp"

namespace sluice::io {
namespace {

Rows vectors_in(const std::string& text, Index length = 3) { return rows_of(parse_vectors(text, "b", {length})); }

auto refused_vectors(const std::string& place, const std::string& cause) {
  return testing::ThrowsMessage<ReadError>(says(place, cause));
}

TEST(Vectors, ComeInEveryForm) {
  const std::string forms[] = {
      market("array real general\n3 1\n1\n0\n3\n"),
      market("array real general\n1 3\n1\n0\n3\n"),
      market("coordinate real general\n3 1 2\n3 1 3\n1 1 1\n"),
      "%%MatrixMarket vector array real general\n3\n1\n0\n3\n",
      "%%MatrixMarket vector coordinate real general\n3 2\n1 1\n3 3\n",
      "1\n0\n3\n",
      "# written by savetxt\r\n1.0e0\r\n0\r\n3",
      "1 0 3\n",
      "% the length comes first\n3\n1\n0\n3\n",
      "3 1\n1\n0\n3\n",
      "3\n1 0 3\n",
      "#NOTE! these are volts\n#####\n1 #A\n0\n3\n",
  };
  for (const std::string& text : forms) EXPECT_EQ(vectors_in(text), (Rows{{1}, {0}, {3}})) << text;
}

TEST(Vectors, SayHowAFirstLineThatMayBeALengthWasRead) {
  const auto read = [](const char* text) { return parse_vectors(text, "b", {3}); };
  EXPECT_EQ(vectors_in("3\n1.5\n2.5\n"), (Rows{{3}, {1.5}, {2.5}}));
  EXPECT_THAT(read("3\n1.5\n2.5\n").warnings, ElementsAre(HasSubstr("first of 3 values")));
  EXPECT_THAT(read("2\n1.5\n2.5\n").warnings, ElementsAre(HasSubstr("first of 3 values")));
  EXPECT_THAT(read("3 2\n1.5 1\n2.5 1\n").warnings, ElementsAre(HasSubstr("first of 3 values")));
  EXPECT_THAT(read("3\n1\n2\n").notes, ElementsAre(HasSubstr("first of 3 values")));
  EXPECT_THAT(read("3\n1\n2\n4\n").notes, ElementsAre(HasSubstr("read as its size")));
  for (const char* plain : {"3.0\n1.5\n2.5\n", "7\n1.5\n2.5\n"}) {
    EXPECT_TRUE(read(plain).notes.empty() && read(plain).warnings.empty()) << plain;
  }
}

TEST(Vectors, MayBePangulusComplexOnes) {
  const char* const text = "3\n1 4\n2 -5\n3.5 0\n";
  EXPECT_EQ(rows_of(parse_vectors(text, "b", {3, true})), (Rows{{1. + 4i}, {2. - 5i}, {3.5}}));
  EXPECT_THAT([&] { vectors_in(text); }, refused_vectors("b:4", "the matrix is real"));
}

TEST(Vectors, HaveNoErrorValuesOfSpreadsheets) {
  for (const std::string cell : {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#NV",
                                 "#WERT!", "#N/D", "#\u00A1VALOR!", "#\u041D/\u0414", "#N/A N/A", "Err:502"}) {
    EXPECT_THAT([&] { vectors_in("3\n1.5\n" + cell + "\r\n2.5\n"); }, refused_vectors("b:3", "spreadsheet")) << cell;
    EXPECT_THAT([&] { vectors_in("1\t" + cell + "\n2\n3\n"); }, refused_vectors("b:1", "spreadsheet")) << cell;
    EXPECT_THAT(refusal(market("coordinate real general\n1 1 1\n1 1 " + cell + "\n")), says("A:3", "spreadsheet"));
  }
}

TEST(Vectors, MayBeSeveralOrComplex) {
  EXPECT_EQ(vectors_in("1 4\n2 5\n3 6\n"), (Rows{{1, 4}, {2, 5}, {3, 6}}));
  EXPECT_EQ(vectors_in("1\n(2, -1)\n(0,3)\n"), (Rows{{1}, {2. - 1i}, {3i}}));
}

TEST(Vectors, AreRefusedWithThePlaceAndTheCause) {
  EXPECT_THAT([] { vectors_in("1\n2\n"); }, refused_vectors("b:2", "wrong length"));
  EXPECT_THAT([] { vectors_in("1\n2\n3\n4\n"); }, refused_vectors("b:4", "wrong length"));
  EXPECT_THAT([] { vectors_in(market("array real general\n2 1\n1\n2\n")); }, refused_vectors("b:2", "wrong length"));
  EXPECT_THAT([] { vectors_in("1. 2\n3\n4 5\n"); }, refused_vectors("b:2", "those before it have 2"));
  EXPECT_THAT([] { vectors_in("1 2\n3\n4\n"); }, refused_vectors("b:3", "the first line is no size"));
  EXPECT_THAT([] { vectors_in("1\n2,5\n3\n"); }, refused_vectors("b:2", "decimal comma"));
  EXPECT_THAT([] { vectors_in(market("coordinate real general\n3 900000000 1\n1 1 1\n")); },
              refused_vectors("b:2", "declares 900000000 columns"));
}

}  // namespace
}  // namespace sluice::io
