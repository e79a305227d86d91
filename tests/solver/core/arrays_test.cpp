#include <gtest/gtest.h>

#include <optional>
#include <random>

#include "core/scans.hpp"

namespace sluice {
namespace {

TEST(Scans, AgreeWithPlainLoops) {
  for (const int workers : {1, 2, 8}) {
    runtime::Runtime rt({.workers = workers});
    for (const Index size : {0, 1, Index{light_grain}, Index{3 * light_grain + 7}}) {
      Array<Offset> sums = {0};
      Array<Index> sevenths;
      for (Index i = 0; i < size; ++i) {
        sums.push_back(sums.back() + i);
        if (i % 7 == 0) sevenths.push_back(i);
      }
      EXPECT_TRUE(running_sums<Offset>(rt, size, std::identity()) == sums);
      EXPECT_TRUE(indices_where(rt, size, [](Index i) { return i % 7 == 0; }) == sevenths);
    }
  }
}

TEST(ArrayRecycling, KeepsArraysApartAndLetsThemOutliveIt) {
  runtime::Runtime rt({.workers = 8});
  std::vector<std::array<Array<Index>, 6>> held(8);
  const auto churn = [&](Offset thread) {
    std::minstd_rand random(thread + 1);
    for (Index step = 0; step < 40; ++step) {
      Array<Index>& array = held[thread][random() % 6];
      EXPECT_EQ(std::ranges::count(array, count(array)), count(array));
      const auto size = static_cast<Index>(random() % 30'000);
      array = Array<Index>(size, size);
    }
  };
  for (int round = 0; round < 2; ++round) {
    std::optional<runtime::ArrayRecycling> recycling(std::in_place, rt);
    runtime::parallel_for(rt, count(held), churn);
    recycling.reset();
    runtime::parallel_for(rt, count(held), churn);
  }
}

}  // namespace
}  // namespace sluice
