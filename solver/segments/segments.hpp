// A reducible matrix, cut along its block triangular form. Each large block is a segment, and so is each run of small
// ones. Every segment is factored as a matrix of its own, by the method that suits it, and what couples them causes no
// fill.
#pragma once

#include "column/blocks.hpp"
#include "ordering/matching.hpp"

namespace sluice {

struct Segment {
  Array<Index> rows;  ///< The matrix's, ascending.
  Array<Index> cols;
  SparseRows pattern;
  Matching matching;
  Blocks blocks;
  /// The entries of its rows in later segments. They count the matrix's columns.
  SparseRows coupling;
  Array<Offset> sources;  ///< The place of each entry among the matrix's.
  Array<Offset> coupling_sources;
};

/// Empty unless there is a large block, and enough entries couple it to others.
std::vector<Segment> cut_into_segments(const SparseRows& pattern, const Matching& matching, const Blocks& blocks);

}  // namespace sluice
