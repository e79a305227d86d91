#include "sluice/matrices/generate.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace sluice::matrices {
namespace {

TEST(Generate, GivesTheSizesOfTheStencils) {
  struct Size {
    const char* name;
    int order, entries;
  };
  // A grid of side s in d dimensions has 2 d s^(d-1) (s-1) ordered pairs of neighbours, or (3 s - 2)^3 with corners.
  for (const auto& [name, order, entries] :
       {Size{"cd2d:5", 25, 25 + 80}, Size{"cd3d:4", 64, 64 + 288}, Size{"helm3d:4", 64, 64 + 288},
        Size{"elas3d:4", 192, 9 * 1000}, Size{"flow3d:4", 256, 3 * (64 + 288) + 6 * (64 + 48)}}) {
    const io::Csr matrix = io::to_csr(generate(name));
    EXPECT_EQ(matrix.rows, order) << name;
    EXPECT_EQ(matrix.entries(), entries) << name;
  }
}

TEST(Generate, StaysInsideItsBoundsAndRepeats) {
  for (const Family& family : families()) {
    for (const char* side : {":2", ":7"}) {
      const std::string name = std::string(family.name) + side;
      const io::Triplets matrix = generate(name);
      EXPECT_LE(matrix.entries(), entries_bound(name)) << name;
      EXPECT_EQ(*std::max_element(matrix.row.begin(), matrix.row.end()), matrix.rows - 1) << name;
      EXPECT_EQ(*std::max_element(matrix.col.begin(), matrix.col.end()), matrix.rows - 1) << name;
      EXPECT_EQ(matrix.values, generate(name).values) << name;
    }
  }
}

TEST(Generate, RefusesBadNames) {
  for (const char* name :
       {"cd3d", "cd4d:5", "cd3d:", "cd3d:1", "cd3d:5x", "cd3d:-5", "cd3d:1001", "cd2d:99999999999"}) {
    EXPECT_THROW(generate(name), std::invalid_argument) << name;
  }
}

}  // namespace
}  // namespace sluice::matrices
