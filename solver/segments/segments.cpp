#include "segments/segments.hpp"

#include <algorithm>

namespace sluice {
namespace {

/// The first block of each segment, and then the number of blocks.
std::vector<Index> first_blocks(const Blocks& blocks) {
  const Array<Index> sizes = block_sizes(blocks);
  std::vector<Index> firsts = {0};
  for (Index block = 1; block < blocks.total; ++block) {
    if (sizes[block] >= large_block || sizes[block - 1] >= large_block) firsts.push_back(block);
  }
  firsts.push_back(blocks.total);
  return firsts;
}

/// Where a row or a column goes.
struct Home {
  Index segment;
  Index index;
};

std::vector<Home> homes_of(const Array<Index>& block_of, const Array<Index>& segment_of_block, Index segments) {
  std::vector<Index> sizes(segments, 0);
  std::vector<Home> homes(block_of.size());
  for (Index i = 0; i < count(homes); ++i) {
    const Index segment = segment_of_block[block_of[i]];
    homes[i] = {segment, sizes[segment]++};
  }
  return homes;
}

void add_row(Segment& segment, const SparseRows& pattern, Index i, Index own, std::span<const Home> cols) {
  segment.rows.push_back(i);
  for (Offset k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k) {
    const Home col = cols[pattern.cols[k]];
    if (col.segment == own) {
      segment.pattern.cols.push_back(col.index);
      segment.sources.push_back(k);
    } else {
      segment.coupling.cols.push_back(pattern.cols[k]);
      segment.coupling_sources.push_back(k);
    }
  }
  segment.pattern.starts.push_back(std::ssize(segment.sources));
  segment.coupling.starts.push_back(std::ssize(segment.coupling_sources));
}

}  // namespace

std::vector<Segment> cut_into_segments(const SparseRows& pattern, const Matching& matching, const Blocks& blocks) {
  if (blocks.total == 1) return {};
  const std::vector<Index> firsts = first_blocks(blocks);
  const Index total = count(firsts) - 1;
  if (total == 1) return {};
  Array<Index> segment_of_block(blocks.total);
  for (Index s = 0; s < total; ++s) std::fill_n(&segment_of_block[firsts[s]], firsts[s + 1] - firsts[s], s);
  const std::vector<Home> rows = homes_of(blocks_of_rows(blocks, matching.row_of_col), segment_of_block, total);
  const std::vector<Home> cols = homes_of(blocks.of_col, segment_of_block, total);

  std::vector<Offset> inside(total, 0);
  Offset coupling = pattern.entries();
  for (Index i = 0; i < pattern.order(); ++i) {
    const auto own = std::ranges::count(pattern.row(i), rows[i].segment, [&](Index j) { return cols[j].segment; });
    inside[rows[i].segment] += own;
    coupling -= own;
  }
  if (static_cast<double>(coupling) < least_coupling * static_cast<double>(pattern.entries() - pattern.order()))
    return {};

  std::vector<Segment> segments(total);
  for (Index s = 0; s < total; ++s) {
    segments[s].blocks.total = firsts[s + 1] - firsts[s];
    segments[s].pattern.cols.reserve(inside[s]);
    segments[s].sources.reserve(inside[s]);
  }
  for (Index i = 0; i < pattern.order(); ++i) {
    Segment& of_row = segments[rows[i].segment];
    add_row(of_row, pattern, i, rows[i].segment, cols);
    of_row.matching.scaling.rows.push_back(matching.scaling.rows[i]);

    Segment& of_col = segments[cols[i].segment];
    of_col.cols.push_back(i);
    of_col.blocks.of_col.push_back(blocks.of_col[i] - firsts[cols[i].segment]);
    of_col.matching.scaling.cols.push_back(matching.scaling.cols[i]);
    if (!matching.row_of_col.empty()) of_col.matching.row_of_col.push_back(rows[matching.row_of_col[i]].index);
  }
  for (Segment& segment : segments) {
    if (std::ranges::is_sorted(segment.matching.row_of_col)) segment.matching.row_of_col = Array<Index>();
  }
  return segments;
}

}  // namespace sluice
