// A matrix whose ranks each bring a block of consecutive rows. Its *imported* form is that of `Import`, with sorted
// rows, no duplicates and both triangles, and is cut into the same blocks.
#pragma once

#include <optional>

#include "core/import.hpp"
#include "distributed/command.hpp"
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

/// All ranks make each call but the first three, in a run of the communicator. A mistake is a `Failure::bad_input`.
class RowBlocks {
 public:
  /// Leaves the pattern of the whole matrix in the leader's `whole`.
  RowBlocks(runtime::Communicator& comm, const GivenRows& own, std::optional<Import>& whole);

  /// Whether the caller's values are already the imported ones, on all ranks.
  bool keep_order() const { return !terms_; }
  void check_values(std::size_t size) const;
  Holding holding(const void* given, void* x = nullptr) const { return {firsts_, starts_, given, nullptr, x}; }

  /// The imported values of the rank's rows, unless `keep_order`.
  template <class T>
  Array<T> import(std::span<const T> given) const;
  /// The number of right-hand sides, for vectors of these sizes.
  Index columns_of(std::size_t b, std::size_t x) const;

  /// These take or give whole arrays on the leader alone.
  template <class T>
  Array<T> gather_values(std::span<const T> imported) const;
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

  Import gather_pattern(const GivenRows& own, const std::vector<Extent>& extents) const;
  void hand_out_sources(const Import& whole) const;
  void take_sources(const std::vector<Offset>& first_entries);
  Index rows() const { return count(starts_) - 1; }
  Index end_of(int rank) const { return rank + 1 < comm_.size() ? firsts_[rank + 1] : order_; }

  runtime::Communicator& comm_;
  const Offset given_entries_;
  Index order_ = 0;
  Offset entries_ = 0;  ///< Of the whole imported matrix. Only the leader knows them.
  std::vector<Index> firsts_;
  Array<Offset> starts_;  ///< Of the rank's imported rows.
  /// It brings the given values of which the imported ones are sums, as these `kernels::Sources` say.
  std::optional<Route<Picks<Offset>>> terms_;
  Offset term_count_ = 0;
  Array<Offset> source_places_;
  Array<Offset> source_starts_;
};

}  // namespace sluice::distributed
