#include "reading.hpp"

namespace sluice::io {
namespace {

Rows rows_with(const std::string& text, const TripletHints& hints) {
  return rows_of(parse_matrix(text, "A", serial_for, hints));
}

TEST(Triplets, ComeAsProgramsAndSpreadsheetsWriteThem) {
  const char* const forms[] = {
      "1 1 4\n1 2 -1\n2 1 0.5\n2 2 3\n",
      "0 0 4\n0 1 -1\n1 0 0.5\n1 1 3\n",
      "   1.0000000e+00   1.0000000e+00   4.0000000e+00\n 2.0e+00 1.0e+00 5e-1\n1 2 -1\n2 2 3\n2 2 0\n",
      "% Model: bridge.mph\n% Row Column Value\n1\t1\t4\n1\t2\t-1\n2\t1\t.5\n2\t2\t3\n",
      "row,col,value\r\n1,1,4\r\n1,2,-1\r\n,,\r\n2,1,0.5\r\n2,2,3,\r\n",
      "2024 model\n\n\"i\";\"j\";\"a\"\n\"1\";\"1\";\"4\"\n1; 2; -1\n2;1;0.5\n2;2;3\n",
      "Zeile;Spalte;Wert\n1;1;4,000\n1;2;-1\n2;1;\"0,5\"\n2,0;2;0,3E+01\n",
      "value,col,row\n-,-,-\n4,1,1\n-1,2,1\n0.5,1,2\n3,2,2\n",
      "id,i,j,val,state\n1,1,1,4,ok\n2,1,2,-1,ok\n3,2,1,0.5,ok\n4,2,2,3,new\n",
      "column index,row index,value\n1,1,4\n2,1,-1\n1,2,0.5\n2,2,3\n",
      "Column,Row,Value\n1,1,4\n2,1,-1\n1,2,0.5\n2,2,3\n",
      "Column1,Column2,Column3\n1,1,4\n1,2,-1\n2,1,0.5\n2,2,3\n",
      "Column buckling stiffness matrix\n1,1,4\n1,2,-1\n2,1,0.5\n2,2,3\n",
      "Columns are: row index, column index, value\n1,1,4\n1,2,-1\n2,1,0.5\n2,2,3\n",
      "# made today\n# col row value\n1 1 4\n2 1 -1\n1 2 0.5\n2 2 3\n",
      ",row,col,data\n0,0,0,4\n1,0,1,-1\n2,1,0,0.5\n3,1,1,3\n",
      ",col,row,data\n,0,0,4\n,1,0,-1\n,0,1,0.5\n,1,1,3\n",
      "\"\",\"i\",\"j\",\"x\"\n\"1\",1,1,4\n\"2\",1,2,-1\n\"3\",2,1,0.5\n\"4\",2,2,3\n",
      "7,1, 7,1, 4.0e+00\n7,1, 9,3, -1.0\n9,3, 7,1, 0.5\n9,3, 9,3, 3.0\n",
  };
  for (const char* text : forms) EXPECT_EQ(rows_in(text), (Rows{{4, -1}, {0.5, 3}})) << text;
  EXPECT_EQ(rows_in("im re j i\n1 4 2 1\n-2 0 1 2\n0 1 1 1\n"), (Rows{{1, 4. + 1i}, {-2i, 0}}));
  EXPECT_EQ(rows_in("1 2 4 1\n2 1 0 -2\n1 1 1 0\n"), (Rows{{1, 4. + 1i}, {-2i, 0}}));
}

TEST(Triplets, MayHaveComplexValuesAsMatlabWritesThem) {
  const Rows expected = {{1, 400. - 0.01i}, {-2i, -3. + 1i}};
  EXPECT_EQ(rows_in("1,1,1\n1,2,4e+2-1e-2i\n2,1,-2i\n2,2,-3+1j\n"), expected);
  EXPECT_EQ(rows_in("1+0i,1+0i,1+0i\n1+0i,2+0i,400-0.01i\n2+0i,1+0i,0-2i\n2+0i,2+0i,-3+1i\n"), expected);
  EXPECT_EQ(rows_of(parse_vectors("1.0 400-0.01i\n-2i -3+1i\n", "b", {2})), expected);
  EXPECT_THAT(refusal("1,1,1\n2,2,1+2+3i\n"), says("A:2", "partly a number"));
  EXPECT_THAT(refusal("1,1,1\n2+1i,2,1\n"), says("A:2", "partly a number"));
}

TEST(Triplets, OfAbaqusAreMirroredAndNumberedByNode) {
  EXPECT_EQ(rows_in("10,2, 10,2, 5.\n10,2, 2,1, -1.\n2,1, 2,1, 4.\n-1,1, -1,1, 7.\n"),
            (Rows{{7, 0, 0}, {0, 4, -1}, {0, -1, 5}}));
}

TEST(Triplets, NameTheFlagThatSettlesADoubt) {
  const std::string lower = "1 1 4\n2 1 -1\n2 2 1\n2 2 2\n";
  EXPECT_THAT(refusal(lower), says("A:1", "--symmetry symmetric"));
  EXPECT_EQ(rows_with(lower, {.symmetry = Symmetry::symmetric}), (Rows{{4, -1}, {-1, 3}}));
  EXPECT_EQ(rows_with(lower, {.symmetry = Symmetry::general}), (Rows{{4, 0}, {-1, 3}}));
  EXPECT_THROW(rows_with(lower + "1 2 -1\n", {.symmetry = Symmetry::symmetric}), ReadError);

  const std::string square = "1 1 2\n2 2 3\n3 3 4\n";
  EXPECT_THAT(refusal(square), AllOf(says("A:1", "dense matrix"), HasSubstr("--index-base")));
  EXPECT_EQ(rows_with(square, {.index_base = 1}), (Rows{{2, 0, 0}, {0, 3, 0}, {0, 0, 4}}));
  EXPECT_THAT(refusal("0 1 4\n1 1 2\n"), says("A:1", "--index-base 0"));
  EXPECT_THROW(rows_with("0 0 4\n1 1 2\n", {.index_base = 1}), ReadError);
}

TEST(Triplets, TheirSymmetryFlagServesOtherFormatsToo) {
  const std::string lower = "real general\n2 2 3\n1 1 4\n2 1 -1\n2 2 3\n", banner = "%%MatrixMarket matrix coordinate ";
  EXPECT_EQ(rows_with(banner + lower, {.symmetry = Symmetry::symmetric}), (Rows{{4, -1}, {-1, 3}}));
  EXPECT_EQ(rows_with(banner + "real symmetric\n2 2 1\n2 1 5\n", {.symmetry = Symmetry::symmetric}),
            (Rows{{0, 5}, {5, 0}}));
  EXPECT_THROW(rows_with(banner + lower, {.symmetry = Symmetry::skew}), ReadError);
  EXPECT_THROW(rows_with(banner + "real general\n2 2 2\n2 1 5\n1 2 5\n", {.symmetry = Symmetry::symmetric}), ReadError);
}

TEST(Triplets, AreNotMistakenForOtherTables) {
  EXPECT_THAT(refusal("2 2 4\n1 1 4\n1 2 -1\n2 1 0.5\n2 2 3\n"), says("A:1", "looks like a size"));
  EXPECT_THAT(refusal(",a,b,c\n0,0,1,4\n1,1,0,2\n2,1,1,3\n"), says("A:2", "only counts the lines"));
  EXPECT_THAT(refusal("0,1,2\n0,0,4\n0,1,-1\n1,0,0.5\n1,1,3\n"), says("A:1", "number the columns"));
  EXPECT_THAT(refusal("% rows cols entries\n2 2 4\n1 1 4\n1 2 -1\n2 1 0.5\n2 2 3\n"), says("A:2", "looks like a size"));
  EXPECT_THAT(parse_vectors("1 1 5\n2 1 11\n", "b", {2}).warnings, testing::ElementsAre(HasSubstr("three right-hand")));
  EXPECT_THAT(refusal("1 1 4,5\n2 2 3,5\n"), says("A:1", "decimal comma"));
  EXPECT_THAT(refusal("1;1;4.500\n2;2;3,5\n"), says("A:2", "both points and commas"));
  EXPECT_THAT(refusal("1;1;4\n2;2;-3,500\n"), says("A:2", "group thousands"));
  EXPECT_THAT(refusal("1,1,4\n2,2,3,5\n"), says("A:2", "has 4 numbers"));
  EXPECT_THAT(refusal("i,j,v\nn/a,1,4\n1,1,2\n2,2,3\n"), says("A:2", "not a number"));
  EXPECT_THAT(refusal("about 1,1,4\n1,1,2\n2,2,3\n"), says("A:1", "not a number"));
  EXPECT_THAT(refusal("1,1,4\n2,,3\n"), says("A:2", "missing"));
  EXPECT_THAT(refusal("1,1,4\n2,2,#N/A\n"), says("A:2", "spreadsheet"));
  EXPECT_THAT(refusal("1,1,4\n2,2,\n"), says("A:2", "has 2 numbers"));
}

TEST(SloppyHeaders, AreReadWhereTheyCanMeanOnlyOneThing) {
  for (const char* rest : {"array real general\n3\n1\n0\n3\n", "coordinate real general\n3\n1\n0\n3\n",
                           "coordinate real general\n3 1\n1\n0\n3\n", "coordinate real general\n3 1 3\n1\n0\n3\n",
                           "array general\n3 1\n1\n0\n3\n", "coordinate general\n3 1 2\n1 1 1\n3 1 3\n"}) {
    const Vectors read = parse_vectors(market(rest), "b", {3});
    EXPECT_EQ(rows_of(read), (Rows{{1}, {0}, {3}})) << rest;
    EXPECT_FALSE(read.notes.empty()) << rest;
  }
  EXPECT_EQ(rows_in(market("coordinate symmetric\n2 2 1\n2 1 3 4\n")), (Rows{{0, 3. + 4i}, {3. + 4i, 0}}));
  EXPECT_THAT(refusal(market("coordinate general\n2 2 1\n2 1\n")), says("A:2", "no field"));
}

TEST(AppendedVectors, AreTheRightHandSide) {
  const auto file = [](const std::string& comment, const std::string& tail) {
    return market("coordinate real general\n" + comment + "2 2 2\n1 1 4\n2 2 3\n" + tail);
  };
  for (const std::string& text : {file("", "5\n6\n"), file("%%AMGX rhs\n", "2\n5\n6\n"),
                                  file("%%NVAMG 1 1 rhs solution\n", "% b\n2\n5\n6\n2\n0\n0\n")}) {
    const MatrixFile read = parse_matrix(text, "A");
    EXPECT_EQ(rows_of(read), (Rows{{4, 0}, {0, 3}}));
    EXPECT_EQ(rows_of(read.right_hand_sides.value()), (Rows{{5}, {6}}));
  }
  EXPECT_THAT(refusal(file("", "2\n5\n")), says("A:6", "write 2.0"));
  EXPECT_THAT(refusal(file("", "5\n6\n7\n")), says("A:7", "more numbers"));
  EXPECT_THAT(refusal(file("%%AMGX diagonal\n", "5\n6\n")), says("A:6", "diagonal"));
}

TEST(AppendedVectors, MaySpanManyBlocks) {
  constexpr int order = 120'000;
  std::string entries, values;
  for (int i = 1; i <= order; ++i) {
    entries += std::to_string(i) + " " + std::to_string(i) + " 2\n";
    values += std::to_string(i) + ".25\n";
  }
  const MatrixFile read =
      parse_matrix(market("coordinate real general\n120000 120000 120000\n" + entries + values), "A");
  EXPECT_EQ(read.matrix.entries(), order);
  const std::vector<double>& b = read.right_hand_sides.value().matrix.values;
  ASSERT_EQ(b.size(), order);
  for (int i = 0; i < order; ++i) ASSERT_EQ(b[i], i + 1.25);
}

}  // namespace
}  // namespace sluice::io
