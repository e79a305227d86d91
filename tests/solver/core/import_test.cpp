#include "core/import.hpp"

#include <gmock/gmock.h>

#include <limits>
#include <numeric>

#include "core/symmetry.hpp"
#include "core/transpose.hpp"
#include "solver/core/sample.hpp"

namespace sluice {
namespace {

using testing::HasSubstr;
using Ints = std::vector<int>;

std::vector<double> gathered(runtime::Runtime& rt, const Import& import, const std::vector<double>& given) {
  std::vector<double> values(import.pattern().entries());
  import.gather<double>(rt, given, values);
  return values;
}

/// Sorts the triplets by `keys`, keeping their order otherwise, and returns the starts.
std::vector<std::int64_t> compress(io::Triplets& triplets, std::vector<Index> keys) {
  std::vector<std::size_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return keys[a] < keys[b]; });
  io::Triplets sorted = sample::zero(triplets.rows);
  std::vector<std::int64_t> starts(triplets.rows + 1, 0);
  for (const std::size_t k : order) {
    sorted.add(triplets.row[k], triplets.col[k], triplets.values[k]);
    ++starts[keys[k] + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  triplets = sorted;
  return starts;
}

TEST(Import, EveryLayoutGivesTheSameSortedRowsAndSums) {
  runtime::Runtime rt({.workers = 3});
  for (const auto& [order, entries] : {std::pair(0, 0), {1, 3}, {7, 0}, {7, 40}, {100'000, 50}, {2000, 200'000}}) {
    std::mt19937 random(order);
    io::Triplets given = sample::zero(order);
    for (int k = 0; k < entries; ++k) given.add(random() % order, random() % order, 1.0 / (1 + random() % 999));
    const sample::Matrix expected(given);
    const auto check = [&](const Pattern& pattern) {
      const Import import(rt, pattern, 0);
      EXPECT_EQ(import.given_entries(), std::ssize(given.values));
      EXPECT_EQ(import.pattern().starts, expected.pattern.starts);
      EXPECT_EQ(import.pattern().cols, expected.pattern.cols);
      EXPECT_EQ(gathered(rt, import, given.values), expected.values);
    };
    check(Pattern::triplets(order, given.row, given.col));
    const auto row_starts = compress(given, given.row);
    check(Pattern::csr(order, row_starts, given.col));
    const auto col_starts = compress(given, given.col);
    check(Pattern::csc(order, col_starts, given.row));
  }
}

TEST(Import, KeepsNoMapForSortedRows) {
  runtime::Runtime rt({.workers = 1});
  EXPECT_TRUE(Import(rt, Pattern::csr(2, Ints{0, 2, 3}, Ints{0, 1, 1}), 0).keeps_order());
  EXPECT_TRUE(Import(rt, Pattern::triplets(2, Ints{0, 0, 1}, Ints{0, 1, 1}), 0).keeps_order());
  EXPECT_FALSE(Import(rt, Pattern::csr(2, Ints{0, 2, 3}, Ints{1, 0, 1}), 0).keeps_order());
}

TEST(Import, RefusesBadPatternsWithThePosition) {
  runtime::Runtime rt({.workers = 1});
  const auto refusal = [&](const Pattern& pattern) {
    return sample::refusal(Failure::bad_input, [&] { return Import(rt, pattern, 1); });
  };
  EXPECT_THAT(refusal(Pattern::csr(-1, Ints{}, Ints{})), HasSubstr("the order is -1"));
  EXPECT_THAT(refusal(Pattern::triplets(1LL << 31, Ints{}, Ints{})), HasSubstr("the order is 2147483648"));
  EXPECT_THAT(refusal(Pattern::csr(2, Ints{0, 1}, Ints{0})), HasSubstr("there are 2 row starts"));
  EXPECT_THAT(refusal(Pattern::csr(2, Ints{1, 2, 3}, Ints{0, 1})), HasSubstr("the first row starts at 1"));
  EXPECT_THAT(refusal(Pattern::csc(2, Ints{0, 3, 2}, Ints{0, 1})), HasSubstr("column 2 starts at 3"));
  EXPECT_THAT(refusal(Pattern::csr(2, Ints{0, 1, 3}, Ints{0, 1})), HasSubstr("ends at 3, but there are 2"));
  EXPECT_THAT(refusal(Pattern::csr(2, Ints{0, 1, 2}, Ints{0, 2})), HasSubstr("entry 2 is in column 3"));
  EXPECT_THAT(refusal(Pattern::triplets(2, Ints{-4, 5}, Ints{0, 1})), HasSubstr("entry 1 is in row -3"));
  EXPECT_THAT(refusal(Pattern::triplets(2, Ints{0}, std::vector<std::int64_t>{1LL << 32})), HasSubstr("4294967297"));
  EXPECT_THAT(refusal(Pattern::triplets(2, Ints{0}, Ints{0, 1})), HasSubstr("1 row indices but 2"));
}

TEST(Import, RefusesValuesThatAreNotFinite) {
  runtime::Runtime rt({.workers = 1});
  const Import import(rt, Pattern::triplets(3, Ints{2, 0, 2}, Ints{1, 0, 1}), 1);
  const auto refusal = [&](const std::vector<double>& given) {
    return sample::refusal(Failure::bad_input, [&] { gathered(rt, import, given); });
  };
  EXPECT_THAT(refusal({1, 2}), HasSubstr("there are 2 values, but the pattern has 3"));
  EXPECT_THAT(refusal({1, 2, std::nan("")}), HasSubstr("row 3, column 2 is NaN"));
  EXPECT_THAT(refusal({1, -HUGE_VAL, 3}), HasSubstr("row 1, column 1 is infinite"));
  EXPECT_THAT(refusal({1e308, 2, 1e308}), HasSubstr("row 3, column 2 is infinite"));

  const std::vector<std::complex<float>> given = {1, {0, std::nanf("")}, 1};
  std::vector<std::complex<float>> values(2);
  EXPECT_THAT(sample::refusal(Failure::bad_input, [&] { import.gather<std::complex<float>>(rt, given, values); }),
              HasSubstr("row 1, column 1 is NaN"));
}

TEST(Transpose, ListsEachColumnInOrderWithItsSources) {
  runtime::Runtime rt({.workers = 4});
  for (const sample::Matrix& matrix : {sample::scattered(20'000, 200'000, false, 1), sample::model("cd2d:200")}) {
    const Transposed columns = transpose(rt, matrix.pattern);
    ASSERT_EQ(columns.pattern.entries(), matrix.pattern.entries());
    for (Index j = 0; j < matrix.order(); ++j) {
      Index previous = none;
      for (Offset k = columns.pattern.starts[j]; k < columns.pattern.starts[j + 1]; ++k) {
        ASSERT_LT(previous, columns.pattern.cols[k]);
        previous = columns.pattern.cols[k];
        ASSERT_EQ(columns.sources[k], matrix.pattern.find(previous, j));
      }
    }
  }
}

TEST(Symmetry, OneEntryOrOneCycleWithoutMirrorImagesShowsInAPattern) {
  runtime::Runtime rt({.workers = 2});
  const io::Triplets grid = matrices::generate("cd2d:150");
  EXPECT_TRUE(is_symmetric(rt, sample::Matrix(grid).pattern));
  for (Index length = 1; length < 20; ++length) {
    io::Triplets more = grid;
    for (Index k = 0; k < length; ++k) more.add(1000 * k, 1000 * (k + 1), 1);
    EXPECT_FALSE(is_symmetric(rt, sample::Matrix(more).pattern));
    more.add(1000 * length, 0, 1);  // Now each row is as long as its column.
    EXPECT_EQ(is_symmetric(rt, sample::Matrix(more).pattern), length == 1);
  }
}

}  // namespace
}  // namespace sluice
