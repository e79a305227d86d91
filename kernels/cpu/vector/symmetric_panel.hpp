// L D L' with threshold pivoting, by halving the columns, so that nearly all the work is in products. The space above
// the diagonal holds the U = D L' of each product.
#pragma once

#include "cpu/vector/planned_pivots.hpp"

namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET {

/// The state of one `factor_symmetric_panel`. Pivot k ends up at (k, k).
template <class T>
class SymmetricPanel {
  using R = Real<T>;

 public:
  SymmetricPanel(View<T> panel, PlannedPairs planned, PivotRule<R> rule, PivotRecord<Index> record, T* scratch)
      : a_(panel),
        planned_(planned),
        rule_(rule),
        order_(record.column_order()),
        pairs_(record.pairs()),
        scratch_(scratch) {}

  /// A rejected column gets another chance once later pivots have changed it, and in the end may pair with any other.
  Index run() {
    for (Index j = 0; j < a_.cols; ++j) order_[j] = j, pairs_[j] = 0;
    Index done = eliminate(0, a_.cols);
    for (Index before = 0; a_.cols - done > leaf_width<T> && done - before > leaf_width<T>;) {
      before = done;
      done = eliminate(done, a_.cols);
    }
    return done < a_.cols && a_.cols > leaf_width<T> ? search(done, a_.cols) : done;
  }

 private:
  /// Whether columns k and k + 1 were planned as a pair.
  bool opens_planned_pair(Index k) const { return planned_.opens(order_[k]) && order_[k + 1] == order_[k] + 1; }

  /// Tries the columns begin .. end - 1, and updates no others. Returns where the rejected ones now start.
  Index eliminate(Index begin, Index end) {
    if (begin == end) return end;
    if (end - begin <= leaf_width<T>) return take_planned(begin, end) ? end : search(begin, end);
    Index middle = begin + split_point(end - begin, leaf_width<T>);
    if (opens_planned_pair(middle - 1)) --middle;
    const Index left = eliminate(begin, middle);
    apply_pivots(begin, left, middle, end);
    const Index untried = left + (end - middle);
    for (Index k = 0; left < middle && k < end - middle; ++k) exchange(left + k, middle + k);
    const Index right = eliminate(left, untried);
    apply_pivots(left, right, untried, end);
    return right;
  }

  /// The pivots first .. last - 1 update the columns begin .. end - 1.
  void apply_pivots(Index first, Index last, Index begin, Index end) const {
    if (first == last || begin == end) return;
    const View<T> l = a_.block(begin, first, a_.rows - begin, last - first);
    const View<T> u = a_.block(first, begin, last - first, end - begin);
    const View<T> c = a_.block(begin, begin, l.rows, u.cols);
    make_upper<T>({a_.block(first, first, l.cols, l.cols), rule_.symmetry}, l, u);
    lower_product<T>(c, l, u, c);
  }

  bool take_planned(Index begin, Index end) {
    unsigned pairs = 0;
    for (Index k = begin; k + 1 < end && planned_.flags != nullptr; ++k) pairs |= opens_planned_pair(k) << (k - begin);
    bool passed = false;
    with_constant<leaf_width<T>>(end - begin, [&](auto width) {
      passed = factor_as_planned<width>(a_.block(begin, begin, a_.rows - begin, width), pairs, rule_, scratch_);
    });
    if (!passed) return false;
    if (begin > 0) a_(begin - 1, begin) = T{};
    for (Index k = begin; pairs != 0; ++k, pairs >>= 1) pairs_[k] = static_cast<Index>(pairs & 1);
    return true;
  }

  /// The same as `eliminate`, one pivot at a time, until no column and no pair of these will do.
  [[gnu::noinline]] Index search(Index begin, Index end) {
    Index k = begin;
    for (Index before = -1; before < k;) {
      before = k;
      for (Index j = k; j < end; j = j < k ? k : j + 1) k += take(k, j, end);
    }
    return k;
  }

  T at(Index i, Index j) const { return i >= j ? a_(i, j) : mirror_of(a_(j, i), rule_.symmetry); }

  /// Makes column j pivot k, alone or with the column in which it has its largest entry. Returns how many it took.
  Index take(Index k, Index j, Index end) {
    Index partner = -1;
    R best = 0;
    for (Index i = k; i < end; ++i) {
      const R size = i == j ? 0 : magnitude(at(i, j));
      if (__builtin_isnan(size)) return 0;
      if (size > best) best = size, partner = i;
    }
    const R pivot = magnitude(on_diagonal(a_(j, j), rule_.symmetry));
    const R limit = pivot * rule_.limit_for(pivot);
    if (is_invertible(pivot) && best <= limit && largest_magnitude(a_.column(j) + end, a_.rows - end) <= limit) {
      exchange(k, j);
      eliminate_single(k, end);
      return 1;
    }
    if (partner < 0 || !will_do_as_pair(k, j, partner, end)) return 0;
    exchange(k, j);
    exchange(k + 1, partner == k ? j : partner);
    eliminate_pair(k, end);
    return 2;
  }

  bool will_do_as_pair(Index k, Index first, Index second, Index end) const {
    const PairInverse<T> inverse(a_(first, first), at(second, first), a_(second, second), rule_.symmetry);
    if (!inverse.is_sound) return false;
    const R limit = rule_.limit_for_pair();
    for (Index i = k; i < end; ++i) {
      T x = at(i, first);
      T y = at(i, second);
      inverse.scale_row(x, y);
      if (i != first && i != second && !(magnitude(x) <= limit && magnitude(y) <= limit)) return false;
    }
    LargestMagnitude<T> largest;
    for_each_vector<T>(a_.rows - end, [&](Index i, auto access) {
      const Vector<T> x = access.get(a_.column(first) + end + i);
      const Vector<T> y = access.get(a_.column(second) + end + i);
      largest.take(times_scalar(x, inverse.top) + times_scalar(y, inverse.below));
      largest.take(times_scalar(x, inverse.above) + times_scalar(y, inverse.bottom));
    });
    return largest.value() <= limit;
  }

  /// Writes the rows of U for `Width` pivots from k on, has `scale` turn their columns into L, and updates the others.
  template <int Width, class Scale>
  void eliminate_block(Index k, Index end, Scale scale) {
    if (k > 0) a_(k - 1, k) = T{};
    for (Index t = k; t < k + Width; ++t) {
      a_(t, t) = on_diagonal(a_(t, t), rule_.symmetry);
      for (Index j = t + 1; j < end; ++j) a_(t, j) = at(t, j);
    }
    for_each_vector<T>(a_.rows - k - Width, [&](Index i, auto access) { scale(&a_(k + Width + i, k), access); });
    for (Index j = k + Width; j < end; ++j)
      subtract_columns<Width>(a_.block(j, k, a_.rows - j, Width), &a_(k, j), &a_(j, j));
  }

  void eliminate_single(Index k, Index end) {
    const T inverse = quotient(T{1}, on_diagonal(a_(k, k), rule_.symmetry));
    eliminate_block<1>(k, end, [&](T* x, auto access) { access.put(x, times_scalar(access.get(x), inverse)); });
  }

  void eliminate_pair(Index k, Index end) {
    const PairInverse<T> inverse(a_(k, k), a_(k + 1, k), a_(k + 1, k + 1), rule_.symmetry);
    eliminate_block<2>(k, end, [&](T* first, auto access) {
      const Vector<T> x = access.get(first);
      const Vector<T> y = access.get(first + a_.stride);
      access.put(first, times_scalar(x, inverse.top) + times_scalar(y, inverse.below));
      access.put(first + a_.stride, times_scalar(x, inverse.above) + times_scalar(y, inverse.bottom));
    });
    a_(k + 1, k) = T{};
    pairs_[k] = 1;
  }

  /// Exchanges rows and columns j and k, for j <= k.
  void exchange(Index j, Index k) {
    if (j == k) return;
    std::swap(order_[j], order_[k]);
    std::swap(a_(j, j), a_(k, k));
    a_(k, j) = mirror_of(a_(k, j), rule_.symmetry);
    for (Index t = 0; t < j; ++t) std::swap(a_(j, t), a_(k, t));
    for (Index t = j + 1; t < k; ++t) {
      const T kept = a_(t, j);
      a_(t, j) = mirror_of(a_(k, t), rule_.symmetry);
      a_(k, t) = mirror_of(kept, rule_.symmetry);
    }
    for_each_vector<T>(a_.rows - k - 1, [&](Index i, auto access) {
      const Vector<T> kept = access.get(&a_(k + 1 + i, j));
      access.put(&a_(k + 1 + i, j), access.get(&a_(k + 1 + i, k)));
      access.put(&a_(k + 1 + i, k), kept);
    });
  }

  const View<T> a_;
  const PlannedPairs planned_;
  const PivotRule<R> rule_;
  Index* const order_;
  Index* const pairs_;
  T* const scratch_;
};

template <class T>
void factor_symmetric_panel(View<T> panel, PlannedPairs planned, PivotRule<Real<T>> rule, PivotRecord<Index> record,
                            T* scratch) {
  record.eliminated() = SymmetricPanel<T>(panel, planned, rule, record, scratch).run();
}

}  // namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET
