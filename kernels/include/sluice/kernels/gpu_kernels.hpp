// The seam between the algorithms and a GPU: what it does beyond tiles.
#pragma once

#include <memory>
#include <stdexcept>

#include "sluice/kernels/batch.hpp"
#include "sluice/kernels/lockstep.hpp"
#include "sluice/kernels/tree_factor.hpp"
#include "sluice/kernels/tree_solve.hpp"

namespace sluice::kernels {

/// A launch or a library call failed.
struct GpuError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The scratch with which a kernel finds so many arrays: their addresses, and the count of its turns.
inline Offset address_table_size(Offset arrays) { return arrays + 1; }

/// The kernels of one stream.
///
/// To speculate is to take the planned pivots without a search, and to test the multipliers against the
/// threshold afterwards. Where the test fails, a flag is set to 1 and the result is of no use. Other flags become 0.
template <class T>
class GpuKernels : public TileKernels<T> {
 public:
  /// Up to this many right-hand sides are swept one by one. More go to cuBLAS as a block.
  static constexpr Index few_vectors = 8;
  static constexpr Index most_strips = 64;

  virtual void speculate_panel(View<T> panel, Real<T> threshold, Index* failed) = 0;
  /// `planned_on_host` has the same flags as `planned`.
  virtual void speculate_symmetric_panel(View<T> panel, PlannedPairs planned, PlannedPairs planned_on_host,
                                         PivotRule<Real<T>> rule, Index* failed) = 0;

  /// Assembles and factors the fronts, as LU or as L D L' by the rule's symmetry. failed[0] speaks for the whole batch,
  /// and failed[1 + i] for its front i.
  virtual void speculate_batch(const FrontBatch<T>& batch, PivotRule<Real<T>> rule, Index* failed) = 0;
  /// The same with a search for pivots, which leaves a `PivotRecord` for each front.
  virtual void factor_batch(const FrontBatch<T>& batch, PivotRule<Real<T>> rule, Index* records) = 0;

  /// Assembles and factors a whole tree. `storages` has the addresses of its factors, and `scratch` has their
  /// `address_table_size`.
  virtual void speculate_tree(const TiledTree<T>& tree, PivotRule<Real<T>> rule, std::span<const void* const> storages,
                              const void** scratch, Index* failed) = 0;

  /// One triangle's solve with all strips of a front, for a few work vectors. With symmetric factors, going forward
  /// also divides by D. `mailbox` is scratch, of `mailbox_size` for their pivot rows.
  virtual void solve_front(Triangle triangle, Symmetry symmetry, std::span<const FactorStrip<T>> strips, Index pivots,
                           View<T> work, T* mailbox) = 0;

  virtual void clear(T* data, Offset count) = 0;
  /// Does the jobs of a pass. `storages` and `scratch` are as above.
  virtual void solve_tree(const SolvePass<T>& pass, std::span<const void* const> storages, const void** scratch) = 0;
  /// Copies the borders of roots from the work vectors to `root_vectors`, or back.
  virtual void cross_outlets(const SolveOutlet* outlets, Index count, View<T> work, T* root_vectors, bool outward) = 0;
  /// Puts the results of a backward pass in their places in x.
  virtual void store_solution(const SolvePass<T>& pass) = 0;

  /// Copies the pivots of each front to their places in the order of elimination. With `above` = 1, it copies the
  /// entries above them instead.
  virtual void copy_pivots(const PivotRun* fronts, Index count, const T* factors, Index above, T* pivots) = 0;

  /// Makes `count` values from those given, and sets the flag to whether any is not finite. `to` may be null, and may
  /// be `from` if the sources keep the order.
  virtual void gather(Sources sources, const T* from, bool conjugated, T* to, Offset count, Index* not_finite) = 0;
  /// Sets the flag to whether any entry disagrees with its mirror image.
  virtual void test_symmetry(const MatrixRows<T>& matrix, Symmetry symmetry, Index* misfit) = 0;
  /// Row and column i are each scaled by 2^exponents[i].
  virtual void inspect_diagonal(const MatrixRows<T>& matrix, const std::int16_t* exponents,
                                DiagonalFindings* found) = 0;

  /// These do all groups in one launch. `work` has the work vectors of each.
  virtual void factor_in_lockstep(const lockstep::Factoring<T>& job) = 0;
  virtual void solve_in_lockstep(const lockstep::Solving<T>& job, T* work) = 0;
};

/// The kernels for a CUDA stream of the current device. Throws `GpuError` in a build without CUDA.
template <class T>
std::unique_ptr<GpuKernels<T>> make_cuda_kernels(void* stream);

}  // namespace sluice::kernels
