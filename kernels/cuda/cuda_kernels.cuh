// Puts the kernels behind the seam.
#pragma once

#include "cuda/large_solves.cuh"
#include "cuda/lower_solve.cuh"
#include "cuda/pivoting.cuh"
#include "cuda/residual.cuh"
#include "cuda/small_solves.cuh"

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
    clear(stream_, failed, 1);
    speculate_fronts(stream_, blas_, FrontGroup<N>::of_panel(native(panel), panel.cols),
                     {1 / threshold, failed, failed});
  }

  void factor_panel(View<T> panel, Index candidates, Real<T> threshold, PivotRecord<Index> record) override {
    pivot_fronts(stream_, FrontGroup<N>::of_panel(native(panel), candidates), threshold, record.data);
  }

  void speculate_batch(const FrontBatch<T>& given, Real<T> threshold, Index* failed) override {
    const FrontBatch<N> batch = native(given);
    clear(stream_, failed, static_cast<Offset>(batch.host_fronts.size()) + 1);
    for_each_class(batch.host_fronts, [&](Index begin, Index end, int size_class) {
      const auto group = FrontGroup<N>::of_batch(batch, begin, end);
      const Verdict<N> verdict{1 / threshold, failed, failed + 1 + begin};
      if (size_class < first_blocked_class && small_front_bytes<N>(size_class) <= most_shared_bytes())
        return speculate_small_fronts(stream_, batch, group, size_class, verdict);
      assemble_fronts(stream_, batch, group);
      speculate_fronts(stream_, blas_, group, verdict);
    });
  }

  void factor_batch(const FrontBatch<T>& given, Real<T> threshold, Index* records) override {
    const FrontBatch<N> batch = native(given);
    for_each_class(batch.host_fronts, [&](Index begin, Index end, int /*size_class*/) {
      const auto group = FrontGroup<N>::of_batch(batch, begin, end);
      assemble_fronts(stream_, batch, group);
      pivot_fronts(stream_, group, threshold, records);
    });
  }

  void swap_rows(View<T> a, const Index* row_swaps, Index count) override {
    launch(stream_, {pieces(a.cols, warp_size), warp_size}, swap_rows_kernel<N>, native(a), row_swaps, count);
  }

  void solve_triangle(Triangle triangle, View<const T> lu, View<T> b, T* mailbox) override {
    if (b.empty()) return;
    const FactorStrip<T> only{lu, 0};
    if (mailbox != nullptr && b.cols <= few_vectors) return solve_front(triangle, {&only, 1}, b.rows, b, mailbox);
    if (mailbox == nullptr && triangle == Triangle::lower) return solve_lower(stream_, native(lu), native(b));
    blas_.solve_triangle(triangle, lu, b);
  }

  void solve_front(Triangle triangle, std::span<const FactorStrip<T>> strips, Index pivots, View<T> work,
                   T* mailbox) override {
    in_short_lists<FactorStrip<N>>(strips, [&](const ShortList<FactorStrip<N>>& all, bool /*first*/) {
      solve_vectors<N>(stream_, triangle, {all}, pivots, native(work), native(mailbox));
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

  void solve_small(const SolvePass<T>& pass, const SmallFronts& small, const Index* crew_starts,
                   std::span<const T* const> factors, Index* flags) override {
    static_assert(SmallFronts::most_levels <= ShortList<const N*>::capacity);
    in_short_lists<const N*>(factors, [&](const ShortList<const N*>& all, bool /*first*/) {
      solve_small_fronts(stream_, native(pass), small, crew_starts, all, flags);
    });
  }

  void solve_large(const SolvePass<T>& pass, const LargeFronts& large, const T* factors, T* mailbox) override {
    solve_large_fronts(stream_, native(pass), large, native(factors), native(mailbox));
  }

  void store_batch(const SolveFront* fronts, Index count, const T* work, Numbering numbering, View<T> x) override {
    launch(stream_, {pieces(count, 8), 8 * warp_size, 0, x.cols}, store_batch_kernel<N>, fronts, count, native(work),
           numbering, native(x));
  }

  void copy_pivots(const SolveFront* fronts, Index count, const T* factors, T* pivots) override {
    launch(stream_, {count, warp_size}, copy_pivots_kernel<N>, fronts, native(factors), native(pivots));
  }

  void residual(const ResidualProblem<T>& problem, ResidualNorms* norms) override {
    compute_residual(stream_, native(problem), norms);
  }

  void add(const T* a, const T* b, T* sum, Offset count) override {
    launch(stream_, {pieces(count, 256), 256}, add_kernel<N>, native(a), native(b), native(sum), count);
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
