// Puts the kernels behind the seam.
#pragma once

#include "cuda/lockstep.cuh"
#include "cuda/lower_solve.cuh"
#include "cuda/pivoting.cuh"
#include "cuda/residual.cuh"
#include "cuda/rows_below.cuh"
#include "cuda/sweeps.cuh"
#include "cuda/symmetric_pivoting.cuh"
#include "cuda/symmetric_squares.cuh"
#include "cuda/tile_job.cuh"
#include "cuda/tree_solve.cuh"
#include "cuda/values.cuh"

namespace sluice::kernels::cuda {

template <class T>
class CudaKernels final : public GpuKernels<T> {
  using N = Native<T>;

  using GpuKernels<T>::few_vectors;
  static_assert(GpuKernels<T>::most_strips <= ShortList<FactorStrip<N>>::capacity);

 public:
  explicit CudaKernels(void* stream) : stream_(static_cast<Stream>(stream)), blas_(stream) {}

  void assemble(const TileView<T>& tile, const FrontEntries<T>& entries, std::span<const Addend<T>> addends) override {
    assemble_tile(stream_, native(tile), native(entries), addends);
  }

  void speculate_panel(View<T> panel, Real<T> threshold, Index* failed) override {
    cuda::clear(stream_, failed, 1);
    speculate_fronts(stream_, blas_, FrontGroup<N>::of_panel(native(panel), panel.cols),
                     {1 / threshold, failed, failed});
  }

  void factor_panel(View<T> panel, Index candidates, Real<T> threshold, PivotRecord<Index> record) override {
    pivot_fronts(stream_, FrontGroup<N>::of_panel(native(panel), candidates), threshold, record.data);
  }

  void speculate_symmetric_panel(View<T> panel, PlannedPairs planned, PlannedPairs planned_on_host,
                                 PivotRule<Real<T>> rule, Index* failed) override {
    cuda::clear(stream_, failed, 1);
    speculate_symmetric_fronts(stream_, blas_,
                               FrontGroup<N>::of_symmetric_panel(native(panel), planned_on_host, planned), rule,
                               {1 / rule.threshold, failed, failed});
  }

  void factor_symmetric_panel(View<T> panel, PlannedPairs planned, PivotRule<Real<T>> rule,
                              PivotRecord<Index> record) override {
    pivot_symmetric_fronts(stream_, FrontGroup<N>::of_symmetric_panel(native(panel), planned, planned), rule,
                           record.data);
  }

  void speculate_batch(const FrontBatch<T>& given, PivotRule<Real<T>> rule, Index* failed) override {
    const FrontBatch<N> batch = native(given);
    const bool symmetric = rule.symmetry != Symmetry::general;
    cuda::clear(stream_, failed, static_cast<Offset>(batch.host_fronts.size()) + 1);
    for_each_class(batch.host_fronts, [&](Index begin, Index end, int size_class) {
      const auto group = FrontGroup<N>::of_batch(batch, begin, end, symmetric);
      const Verdict<N> verdict{1 / rule.threshold, failed, failed + 1 + begin};
      if (size_class < first_blocked_class && small_front_bytes<N>(size_class) <= most_shared_bytes()) {
        const Grid grid{group.count, warp_size << size_class, small_front_bytes<N>(size_class)};
        return symmetric ? launch(stream_, grid, small_symmetric_front_kernel<N>, batch, group.device, rule, verdict)
                         : launch(stream_, grid, small_front_kernel<N>, batch, group.device, verdict);
      }
      assemble_fronts(stream_, batch, group, rule.symmetry);
      symmetric ? speculate_symmetric_fronts(stream_, blas_, group, rule, verdict)
                : speculate_fronts(stream_, blas_, group, verdict);
    });
  }

  void factor_batch(const FrontBatch<T>& given, PivotRule<Real<T>> rule, Index* records) override {
    const FrontBatch<N> batch = native(given);
    const bool symmetric = rule.symmetry != Symmetry::general;
    for_each_class(batch.host_fronts, [&](Index begin, Index end, int /*size_class*/) {
      const auto group = FrontGroup<N>::of_batch(batch, begin, end, symmetric);
      assemble_fronts(stream_, batch, group, rule.symmetry);
      symmetric ? pivot_symmetric_fronts(stream_, group, rule, records)
                : pivot_fronts(stream_, group, rule.threshold, records);
    });
  }

  void speculate_tree(const TiledTree<T>& tree, PivotRule<Real<T>> rule, std::span<const void* const> storages,
                      const void** scratch, Index* failed) override {
    factor_tree(stream_, native(tree), rule, storages, scratch, failed);
  }

  void mirror(View<const T> from, Symmetry symmetry, View<T> to) override {
    launch(stream_, {squares_in(to), transpose_threads}, mirror_kernel<N>, native(from), symmetry, native(to));
  }

  void subtract_symmetric_product(BlockDiagonal<T> d, View<const T> l, View<T> upper, View<T> c) override {
    make_upper(d, l, upper);
    subtract_lower<N>(stream_, blas_, {native(l), native(upper), native(c)});
  }

  void make_upper(BlockDiagonal<T> d, View<const T> l, View<T> upper) override {
    launch(stream_, {squares_in(upper), transpose_threads}, upper_kernel<N>, native(d), native(l), native(upper));
  }

  void transpose(View<const T> from, Symmetry symmetry, View<T> to) override {
    launch(stream_, {squares_in(to), transpose_threads}, transpose_kernel<N>, native(from), symmetry, native(to));
  }

  void solve_below(View<const T> square, View<const T> upper, PivotRule<Real<T>> rule, View<T> rows,
                   Index* failed) override {
    solve_rows_below<T>(stream_, *this, square, upper, rule, rows, failed);
  }

  void divide(BlockDiagonal<T> d, View<T> y) override {
    divide_vectors<N>(stream_, {{1, {{native(d.square)}}}}, d.symmetry, native(y));
  }

  void swap_rows(View<T> a, const Index* row_swaps, Index count) override {
    launch(stream_, {pieces(a.cols, warp_size), warp_size}, swap_rows_kernel<N>, native(a), row_swaps, count);
  }

  void solve_triangle(Triangle triangle, View<const T> lu, View<T> b, T* mailbox) override {
    if (b.empty()) return;
    const FactorStrip<T> only{lu, 0};
    if (mailbox != nullptr && b.cols <= few_vectors)
      return solve_front(triangle, Symmetry::general, {&only, 1}, b.rows, b, mailbox);
    if (mailbox == nullptr && triangle == Triangle::lower) return solve_lower(stream_, native(lu), native(b));
    blas_.solve_triangle(triangle, lu, b);
  }

  void solve_front(Triangle triangle, Symmetry symmetry, std::span<const FactorStrip<T>> strips, Index pivots,
                   View<T> work, T* mailbox) override {
    in_short_lists<FactorStrip<N>>(strips, [&](const ShortList<FactorStrip<N>>& all, bool /*first*/) {
      solve_vectors<N>(stream_, triangle, symmetry, {all}, pivots, native(work), native(mailbox));
    });
  }

  void subtract_product(View<const T> a, View<const T> b, View<T> c) override { subtract(false, a, b, c); }
  void subtract_transposed_product(View<const T> a, View<const T> b, View<T> c) override { subtract(true, a, b, c); }

  void copy(View<const T> from, View<T> to, const Index* order) override {
    copy_columns(stream_, native(from), native(to), order);
  }

  void load_vectors(View<const T> b, Numbering numbering, Index pivots, std::span<const ChildVectors<T>> children,
                    View<T> work) override {
    in_short_lists<ChildVectors<N>>(children, [&](const ShortList<ChildVectors<N>>& part, bool first) {
      launch(stream_, {work.cols, vector_threads}, load_vectors_kernel<N>, native(b), numbering, pivots, part,
             native(work), first);
    });
  }

  void send_vectors(View<const T> work, std::span<const ChildVectors<T>> children) override {
    in_short_lists<ChildVectors<N>>(children, [&](const ShortList<ChildVectors<N>>& part, bool /*first*/) {
      launch(stream_, {part.size, vector_threads, 0, work.cols}, send_vectors_kernel<N>, native(work), part);
    });
  }

  void store_vectors(View<const T> work, Numbering numbering, View<T> x) override {
    launch(stream_, {work.cols, vector_threads}, store_vectors_kernel<N>, native(work), numbering, native(x));
  }

  void clear(T* data, Offset count) override { cuda::clear(stream_, native(data), count); }

  void solve_tree(const SolvePass<T>& pass, std::span<const void* const> storages, const void** scratch) override {
    (pass.work.cols == 1 ? cuda::solve_tree<1, N> : cuda::solve_tree<solve_width<N>, N>)(stream_, native(pass),
                                                                                         storages, scratch);
  }

  void cross_outlets(const SolveOutlet* outlets, Index count, View<T> work, T* root_vectors, bool outward) override {
    launch(stream_, {count, 256, 0, work.cols}, outlet_kernel<N>, outlets, native(work), native(root_vectors), outward);
  }

  void store_solution(const SolvePass<T>& pass) override {
    launch(stream_, {pieces(pass.job_count, 8), 8 * warp_size, 0, pass.work.cols}, store_solution_kernel<N>,
           native(pass));
  }

  void copy_pivots(const PivotRun* fronts, Index count, const T* factors, Index above, T* pivots) override {
    launch(stream_, {count, warp_size}, copy_pivots_kernel<N>, fronts, native(factors), above, native(pivots));
  }

  void residual(const ResidualProblem<T>& problem, ResidualNorms* norms) override {
    compute_residual(stream_, native(problem), norms);
  }

  void add(const T* a, const T* b, T* sum, Offset count) override {
    launch(stream_, {pieces(count, 256), 256}, add_kernel<N>, native(a), native(b), native(sum), count);
  }

  void gather(Sources sources, const T* from, bool conjugated, T* to, Offset count, Index* not_finite) override {
    cuda::clear(stream_, not_finite, 1);
    launch(stream_, {pieces(count, value_threads), value_threads}, gather_kernel<N>, sources, native(from), conjugated,
           native(to), count, not_finite);
  }

  void test_symmetry(const MatrixRows<T>& matrix, Symmetry symmetry, Index* misfit) override {
    cuda::clear(stream_, misfit, 1);
    launch(stream_, {pieces(matrix.order, value_threads / warp_size), value_threads}, symmetry_kernel<N>,
           native(matrix), symmetry, misfit);
  }

  void inspect_diagonal(const MatrixRows<T>& matrix, const std::int16_t* exponents, DiagonalFindings* found) override {
    cuda::clear(stream_, found, 1);
    launch(stream_, {pieces(matrix.order, value_threads), value_threads}, inspect_diagonal_kernel<N>, native(matrix),
           exponents, found);
  }

  void factor_in_lockstep(const lockstep::Factoring<T>& job) override {
    launch(stream_, {pieces(job.groups.systems, lockstep::lanes), lockstep_threads}, factor_lockstep_kernel<N>,
           native(job));
  }

  void solve_in_lockstep(const lockstep::Solving<T>& job, T* work) override {
    launch(stream_, {pieces(job.groups.systems, lockstep::lanes), lockstep_threads}, solve_lockstep_kernel<N>,
           native(job), native(work));
  }

 private:
  void subtract(bool transposed, View<const T> a, View<const T> b, View<T> c) {
    if (c.empty() || b.empty()) return;
    if (c.cols > few_vectors) return blas_.subtract_product(transposed, a, b, c);
    subtract_from_vectors(stream_, transposed, native(a), native(b), native(c));
  }

  Stream stream_;
  Blas<T> blas_;
};

}  // namespace sluice::kernels::cuda
