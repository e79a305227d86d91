// A file of many blocks and pieces, whose jobs run on several threads.
#include <atomic>
#include <map>
#include <random>
#include <thread>

#include "reading.hpp"

namespace sluice::io {
namespace {

constexpr int long_order = 60'000;

void on_three_threads(int count, const std::function<void(int)>& body) {
  std::atomic<int> left = count;
  const auto work = [&] {
    for (int job = --left; job >= 0; job = --left) body(job);
  };
  const std::jthread first(work), second(work);
  work();
}

/// Entry k is k + 0.5, in the first column, on line 3 * k.
std::string long_file(const std::string& symmetry, int declared) {
  std::string text = market("coordinate real " + symmetry + "\n60000 60000 " + std::to_string(declared) + "\n");
  for (int k = 1; k <= long_order; ++k) text += std::to_string(k) + " 1 " + std::to_string(k) + ".5\n\n% between\n";
  return text;
}

TEST(LargeFile, KeepsTheOrderOfTheEntries) {
  const Triplets matrix = parse_matrix(long_file("general", long_order), "A", on_three_threads).matrix;
  ASSERT_EQ(matrix.entries(), long_order);
  for (int k = 0; k < long_order; ++k) {
    ASSERT_EQ(matrix.row[k], k);
    ASSERT_EQ(matrix.values[k], k + 1.5);
  }
}

TEST(LargeFile, ReportsTheFirstFaultAtItsLine) {
  const std::string text = long_file("symmetric", long_order);
  const std::string two_faults = replaced(replaced(text, " 41234.5", " x"), " 45000.5", " y");
  EXPECT_THAT(refusal(two_faults, on_three_threads), says("A:123702", "'x'"));
  EXPECT_THAT(refusal(replaced(text, "\n50000 1 ", "\n1 50000 "), on_three_threads), says("A:150000", "triangles"));
  EXPECT_THAT(refusal(long_file("general", 33'333), on_three_threads), says("A:100002", "too many"));
  EXPECT_THAT(refusal(long_file("general", long_order + 1), on_three_threads), says("A:180002", "too few"));
}

TEST(LargeFile, TakesLinesLongerThanABlockUpToTheLimit) {
  const std::string head = market("coordinate real general\n1 1 1\n%");
  EXPECT_EQ(rows_in(head + std::string(3 << 20, 'c') + "\n1 1 2\n"), Rows{{2}});
  EXPECT_THAT(refusal(head + std::string(65 << 20, 'c') + "\n1 1 2\n"), says("A:3", "limit of 64 MiB"));
}

// Sorted entries stay in place, nearly sorted ones are moved in narrow runs, and scattered ones in a few wide runs.
TEST(LargeFile, CompressesEntriesInAnyOrderAndSumsDuplicatesInTheirs) {
  constexpr Index order = 50'000, entries = 330'000;
  for (const Index scatter : {1, 300, order}) {
    std::mt19937 random(scatter);
    Triplets triplets;
    triplets.rows = triplets.cols = order;
    std::map<std::pair<Index, Index>, double> sums;
    for (Index k = 0; k < entries; ++k) {
      const auto row = static_cast<Index>((k / 7 + random() % scatter) % order);
      const auto col = static_cast<Index>(random() % 4);
      triplets.add(row, col, 1.0 / (1 + k));
      sums[{row, col}] += 1.0 / (1 + k);
    }
    const Csr csr = to_csr(triplets, on_three_threads);
    ASSERT_EQ(csr.entries(), std::ssize(sums));
    std::int64_t k = 0, wrong = 0;
    for (const auto& [place, sum] : sums) {
      const auto [row, col] = place;
      wrong += k < csr.starts[row] || k >= csr.starts[row + 1] || csr.col[k] != col || csr.values[k] != sum;
      ++k;
    }
    EXPECT_EQ(wrong, 0) << scatter;
  }
}

}  // namespace
}  // namespace sluice::io
