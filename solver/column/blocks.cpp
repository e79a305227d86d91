#include "column/blocks.hpp"

#include <btf.h>

#include <limits>

namespace sluice {
namespace {

/// Leads from each column through its pivot's row to other columns. An entry on a cycle of such steps lies in a block.
class CycleSearch {
 public:
  CycleSearch(const SparseRows& pattern, const Array<Index>& row_of_col)
      : pattern_(pattern), row_of_col_(row_of_col), is_queued_(pattern.order(), false) {}

  Index row_of(Index col) const { return row_of_col_.empty() ? col : row_of_col_[col]; }

  /// False also if the way is too long to be found among the nearest columns.
  bool leads(Index from, Index to) {
    for (const Index col : queue_) is_queued_[col] = false;
    queue_.assign(1, from);
    for (std::size_t head = 0; head < queue_.size(); ++head) {
      if (pattern_.find(row_of(queue_[head]), to) != none) return true;
      for (const Index col : pattern_.row(row_of(queue_[head]))) {
        if (queue_.size() == nearest) break;
        if (!is_queued_[col]) queue_.push_back(col);
        is_queued_[col] = true;
      }
    }
    return false;
  }

 private:
  static constexpr std::size_t nearest = 300;

  const SparseRows& pattern_;
  const Array<Index>& row_of_col_;
  std::vector<bool> is_queued_;
  std::vector<Index> queue_;
};

/// Whether enough of a sample of the entries lie on no short cycle.
bool may_have_coupling(const SparseRows& pattern, const Array<Index>& row_of_col) {
  const Offset samples = std::min<Offset>(1021, pattern.order());
  CycleSearch search(pattern, row_of_col);
  double doubtful = 0;
  double seen = 0;
  for (Offset sample = 0; sample < samples; ++sample) {
    const auto pivot = static_cast<Index>(sample * 2654435761 % pattern.order());
    const std::span<const Index> row = pattern.row(search.row_of(pivot));
    if (row.empty() || row[sample % row.size()] == pivot) continue;
    ++seen;
    doubtful += search.leads(row[sample % row.size()], pivot) ? 0 : 1;
    if (doubtful > least_coupling * static_cast<double>(samples)) break;
  }
  return doubtful >= 0.75 * least_coupling * seen;
}

}  // namespace

Blocks triangular_blocks(const SparseRows& pattern, const Array<Index>& row_of_col) {
  const Index order = pattern.order();
  if (order == 0 || pattern.entries() > std::numeric_limits<int>::max()) return {Array<Index>(order, 0), 1};

  // The library reads our rows as columns, so it finds the form of the transpose, whose blocks run the other way.
  Array<int> starts(pattern.starts.begin(), pattern.starts.end());
  Array<int> rows = row_of_col;
  Array<int> cols(order);
  Array<int> block_starts(order + std::size_t{1});
  Array<int> work(std::size_t{4} * order);
  const Index total =
      btf_strongcomp(order, starts.data(), const_cast<int*>(pattern.cols.data()), rows.empty() ? nullptr : rows.data(),
                     cols.data(), block_starts.data(), work.data());
  Blocks blocks{Array<Index>(order), total};
  for (Index block = 0; block < total; ++block) {
    for (Index k = block_starts[block]; k < block_starts[block + 1]; ++k) blocks.of_col[cols[k]] = total - 1 - block;
  }
  return blocks;
}

Blocks blocks_worth_finding(const SparseRows& pattern, const Array<Index>& row_of_col) {
  return may_have_coupling(pattern, row_of_col) ? triangular_blocks(pattern, row_of_col) : Blocks{{}, 1};
}

bool is_bipartite(const SparseRows& pattern) {
  std::vector<signed char> sides(pattern.order(), 0);
  std::vector<Index> waiting;
  for (Index first = 0; first < pattern.order(); ++first) {
    if (sides[first] != 0) continue;
    sides[first] = 1;
    waiting.assign(1, first);
    for (std::size_t head = 0; head < waiting.size(); ++head) {
      const Index i = waiting[head];
      for (const Index j : pattern.row(i)) {
        if (sides[j] == sides[i]) return false;
        if (sides[j] == 0) waiting.push_back(j);
        sides[j] = static_cast<signed char>(-sides[i]);
      }
    }
  }
  return true;
}

Array<Index> block_sizes(const Blocks& blocks) {
  Array<Index> sizes(blocks.total, 0);
  for (const Index block : blocks.of_col) ++sizes[block];
  return sizes;
}

Array<Index> blocks_of_rows(const Blocks& blocks, const Array<Index>& row_of_col) {
  if (row_of_col.empty()) return blocks.of_col;
  Array<Index> of_row(row_of_col.size());
  for (Index j = 0; j < count(of_row); ++j) of_row[row_of_col[j]] = blocks.of_col[j];
  return of_row;
}

}  // namespace sluice
