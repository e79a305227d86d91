#include <algorithm>
#include <numeric>

#include "cpu_test.hpp"

namespace sluice::kernels::test {
namespace {

/// `size` different numbers below `order`, ascending but for a few exchanges.
std::vector<Index> random_map(Index size, Index order, int exchanges, std::mt19937& random) {
  std::vector<Index> map(order);
  std::iota(map.begin(), map.end(), 0);
  while (std::ssize(map) > size) map.erase(map.begin() + random() % map.size());
  for (int k = 0; k < exchanges && size > 0; ++k) std::swap(map[random() % size], map[random() % size]);
  return map;
}

template <class T>
class Assembly : public CpuTest<T> {
 protected:
  using CpuTest<T>::random;

  void check_block(Index size, Index order, int exchanges) {
    Dense<T> source(size, size / 4, random);
    const std::vector<Index> rows = random_map(source.rows, order, exchanges, random);
    const std::vector<Index> cols = random_map(source.cols, order, exchanges, random);
    for (const Index first : {0, order / 3}) {
      Dense<T> target(order - 2 * first, order / 2, random);
      Dense<T> expected = target;
      for (Index j = 0; j < source.cols; ++j) {
        for (Index i = 0; i < source.rows; ++i) {
          const Index row = rows[i] - first;
          const Index col = cols[j] - order / 4;
          if (row >= 0 && row < target.rows && col >= 0 && col < target.cols) expected(row, col) += source(i, j);
        }
      }
      this->kernels.extend_add(source.view(), rows.data(), cols.data(), order / 4, target.view(), first);
      EXPECT_TRUE(agree(target, expected, 0));
    }
  }

  void check_front(Index size, Index order, int exchanges) {
    Dense<T> source(size, size, random);
    const std::vector<Index> rows = random_map(size, order, exchanges, random);
    const std::vector<Index> cols = random_map(size, order, exchanges, random);
    for (const Index pivots : {0, order / 3, order}) {
      DenseFront<T> target(pivots, order - pivots, random);
      DenseFront<T> expected = target;
      for (Index j = 0; j < size; ++j) {
        for (Index i = 0; i < size; ++i) expected.view()(rows[i], cols[j]) += source(i, j);
      }
      this->kernels.extend_add_front(source.view(), rows.data(), cols.data(), target.view());
      EXPECT_TRUE(agree(target.panel, expected.panel, 0));
      EXPECT_TRUE(agree(target.upper, expected.upper, 0));
      EXPECT_TRUE(agree(target.contribution, expected.contribution, 0));
    }
  }
};
TYPED_TEST_SUITE(Assembly, Scalars);

CPU_TEST(Assembly, MatchesPlainLoops) {
  for (const Index size : {0, 1, 5, 23, 90}) {
    for (const Index order : {size, size + 3, 2 * size}) {
      for (const int exchanges : {0, 3}) {
        this->check_block(size, order, exchanges);
        this->check_front(size, order, exchanges);
      }
    }
  }
  this->check_block(1100, 1700, 2);
}

}  // namespace
}  // namespace sluice::kernels::test
