// The analysis of a matrix that is too large for one rank. No rank holds its entries or its graph whole.
//
// The transport cuts the graph into a part for each rank, and the separators between them. Each rank orders its part as
// a solver on one rank would, and each separator becomes a front that the ranks below it share. All pivots are planned
// on the diagonal.
#pragma once

#include "distributed/row_blocks.hpp"
#include "distributed/team.hpp"
#include "sluice/statistics.hpp"

namespace sluice::spread {

/// All that the leader keeps of it.
struct Outline {
  Array<Offset> starts;  ///< Of the whole matrix's rows.
  Scaling scaling;
  Symmetry symmetry = Symmetry::general;
  Statistics statistics;  ///< The steps, the GPUs, and the entries and flops of the factors.
  Workload work;          ///< As that of LU.
  distributed::Cluster cluster;
  Offset most_rows = 0;  ///< Of the matrix, on one rank.
  Offset most_entries = 0;
};

struct Result {
  distributed::RankPlan own;
  Outline outline;  ///< Its arrays are empty but on the leader.
};

/// What the leader's options and devices decide.
struct Choices {
  Form form = Form::automatic;
  Machine machine{};  ///< For the ordering.
  /// Only the leader calls it, with the work of the whole factorization. It names the GPUs in the statistics.
  std::function<distributed::Cluster(const Workload&, Statistics&)> cluster_for{};
};

/// Whether the leader has too little memory to analyze the matrix itself.
bool is_too_large(const runtime::Runtime& leaders, const distributed::RowBlocks& blocks, std::size_t scalar_bytes);

/// All ranks call it, outside a run of the communicator, with the imported values of their rows and with one form.
template <class T>
Result analyze(distributed::Team& team, const distributed::RowBlocks& blocks, std::span<const T> values,
               const Options& options, const Choices& choices);

}  // namespace sluice::spread
