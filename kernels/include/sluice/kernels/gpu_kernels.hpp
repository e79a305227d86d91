// The seam between the algorithms and a GPU: what it does beyond tiles.
#pragma once

#include <memory>
#include <stdexcept>

#include "sluice/kernels/batch.hpp"
#include "sluice/kernels/batch_solve.hpp"
#include "sluice/kernels/lockstep.hpp"

namespace sluice::kernels {

/// A launch or a library call failed.
struct GpuError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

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

  /// One triangle's solve with all strips of a front, for a few work vectors. With symmetric factors, going forward
  /// also divides by D. `mailbox` is scratch, of `mailbox_size` for their pivot rows.
  virtual void solve_front(Triangle triangle, Symmetry symmetry, std::span<const FactorStrip<T>> strips, Index pivots,
                           View<T> work, T* mailbox) = 0;

  /// Going forward, these two do `load_vectors` and then solve, for each front. Going backward, they solve and then do
  /// `send_vectors`. `factors` has those of each level, and `flags` is scratch for a number a front and column, and one
  /// more.
  virtual void solve_small(const SolvePass<T>& pass, const SmallFronts& small, const Index* crew_starts,
                           std::span<const T* const> factors, Index* flags) = 0;
  virtual void solve_large(const SolvePass<T>& pass, const LargeFronts& large, const T* factors, T* mailbox) = 0;

  /// `store_vectors` for the pivot rows of each front.
  virtual void store_batch(const SolveFront* fronts, Index count, const T* work, Numbering numbering, View<T> x) = 0;

  /// Copies the pivots of each front to their places in the order of elimination. With `above` = 1, it copies the
  /// entries above them instead.
  virtual void copy_pivots(const SolveFront* fronts, Index count, const T* factors, Index above, T* pivots) = 0;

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
