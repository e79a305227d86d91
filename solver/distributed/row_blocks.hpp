// A matrix whose ranks each bring a block of consecutive rows. Its *imported* form is that of `Import`, with sorted
// rows, no duplicates and both triangles, and is cut into the same blocks.
#pragma once

#include <optional>

#include "core/sparse.hpp"
#include "distributed/collectives.hpp"
#include "distributed/route.hpp"

namespace sluice::distributed {

/// See `DistributedSolver::analyze`.
struct GivenRows {
  std::int64_t order;
  Indices starts;
  Indices cols;
  Pattern::Symmetry symmetry;
  int index_base;
};

/// A mistake is a `Failure::bad_input`.
class RowBlocks {
 public:
  /// All ranks make it, in a run of the communicator.
  RowBlocks(runtime::Communicator& comm, GivenRows own);

  Index order() const { return order_; }
  /// Of the whole imported matrix.
  Offset entries() const { return entries_; }
  /// The first row of each rank's block, and that of this rank's.
  std::span<const Index> firsts() const { return firsts_; }
  Index first() const { return firsts_[comm_.rank()]; }
  int rank_of(Index row) const {
    return static_cast<int>(std::ranges::upper_bound(firsts_, row) - firsts_.begin()) - 1;
  }
  /// The rank's imported rows, with the columns of the whole matrix. Only the analysis needs those.
  const SparseRows& pattern() const { return pattern_; }
  void forget_columns() { pattern_.cols = Array<Index>(); }

  /// Whether the caller's values are already the imported ones, on all ranks.
  bool keep_order() const { return !terms_; }
  void check_values(std::size_t size) const;
  Holding holding(const void* given, void* x = nullptr) const { return {firsts_, pattern_.starts, given, nullptr, x}; }

  /// All ranks make the other calls, in a run of the communicator.
  ///
  /// The imported values of the rank's rows, unless `keep_order`.
  template <class T>
  Array<T> import(std::span<const T> given) const;
  /// The number of right-hand sides, for vectors of these sizes.
  Index columns_of(std::size_t b, std::size_t x) const;

  /// These take or give whole arrays on the leader alone.
  Array<Offset> gather_starts() const;
  SparseRows gather_pattern() const { return {gather_starts(), gather<Index>(comm_, pattern_.cols, entries_)}; }
  template <class T>
  Array<T> gather_values(std::span<const T> imported) const {
    return gather(comm_, imported, entries_);
  }
  template <class T>
  Array<T> gather_vectors(std::span<const T> own, Index columns) const;
  template <class T>
  void scatter_vectors(std::span<const T> whole, std::span<T> own, Index columns) const;

 private:
  /// What a rank has of the matrix.
  struct Extent {
    Offset order;
    Offset rows;
    Offset entries;
  };

  /// A given value, or its mirror image, as a term of an imported one.
  struct Term {
    Index row;
    Index col;
    Offset source;  ///< Among all ranks' given values; its complement for the conjugate.
  };

  /// Returns the first given entry of each rank.
  std::vector<Offset> agree_on_blocks(const GivenRows& own);
  void copy_rows(const GivenRows& own, Offset first_entry);
  Array<Term> terms_of_rows(const GivenRows& own, Offset first_entry) const;
  void merge_terms(Array<Term> terms);
  void route_terms(const std::vector<Offset>& first_entries);
  Index rows() const { return pattern_.order(); }
  Index end_of(int rank) const { return rank + 1 < comm_.size() ? firsts_[rank + 1] : order_; }

  runtime::Communicator& comm_;
  const Offset given_entries_;
  Index order_ = 0;
  Offset entries_ = 0;
  std::vector<Index> firsts_;
  SparseRows pattern_;
  /// It brings the given values of which the imported ones are sums, as these `kernels::Sources` say.
  std::optional<Route<Picks<Offset>>> terms_;
  Offset term_count_ = 0;
  Array<Offset> source_places_;
  Array<Offset> source_starts_;
};

}  // namespace sluice::distributed
