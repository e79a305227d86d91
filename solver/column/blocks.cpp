#include "column/blocks.hpp"

#include <btf.h>

#include <limits>

namespace sluice {
namespace {

/// The share of a sample of the entries that have a mirror image, once the pivots are on the diagonal.
double sampled_symmetry(const SparseRows& pattern, const Array<Index>& row_of_col) {
  constexpr Offset samples = 509;
  const auto row_of = [&](Index col) { return row_of_col.empty() ? col : row_of_col[col]; };
  Offset seen = 0;
  Offset mirrored = 0;
  for (Offset sample = 0; sample < std::min<Offset>(samples, pattern.order()); ++sample) {
    const auto pivot = static_cast<Index>(sample * 2654435761 % pattern.order());
    const std::span<const Index> row = pattern.row(row_of(pivot));
    if (row.empty()) continue;
    const Index col = row[sample % row.size()];
    if (col == pivot) continue;
    ++seen;
    mirrored += pattern.find(row_of(col), pivot) != none ? 1 : 0;
  }
  return seen == 0 ? 0 : static_cast<double>(mirrored) / static_cast<double>(seen);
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
  return sampled_symmetry(pattern, row_of_col) > 0.97 ? Blocks{{}, 1} : triangular_blocks(pattern, row_of_col);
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
