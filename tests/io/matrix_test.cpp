#include "reading.hpp"

namespace sluice::io {
namespace {

TEST(Csr, SortsRowsSumsDuplicatesAndKeepsZeros) {
  Triplets triplets;
  triplets.rows = triplets.cols = 3;
  triplets.complex = true;
  triplets.add(2, 2, 1);
  triplets.add(0, 1, 2i);
  triplets.add(2, 0, 0);
  triplets.add(0, 1, 3);
  triplets.add(0, 0, 4);
  const Csr csr = to_csr(triplets);
  EXPECT_THAT(csr.starts, ElementsAre(0, 2, 2, 4));
  EXPECT_THAT(csr.col, ElementsAre(0, 1, 0, 2));
  EXPECT_THAT(csr.values, ElementsAre(4, 0, 3, 2, 0, 0, 1, 0));
}

}  // namespace
}  // namespace sluice::io
