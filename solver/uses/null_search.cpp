#include "uses/null_search.hpp"

#include "core/loops.hpp"
#include "ordering/assignment/assignment.hpp"
#include "sluice/kernels/cpu.hpp"
#include "solve/basis.hpp"
#include "uses/apply.hpp"

namespace sluice {
namespace {

/// A singular value counts as zero up to so many rounding errors of the scaled matrix's largest row sum.
constexpr double noise_in_roundings = 8;

/// In units of that noise: the size of a nudge, and the singular values that are looked at more closely. Unrefined
/// solves and nudges both blur the null vectors.
template <class T>
constexpr double nudge_size = sizeof(Real<T>) == sizeof(double) ? 8 : 1;
template <class T>
constexpr double suspicious = sizeof(Real<T>) == sizeof(double) ? 1024 : 8;

/// Ruiz's iteration, by powers of two. It treats rows and columns alike.
template <class T>
Scaling ruiz_scaling(SparseView<T> matrix, bool symmetric) {
  constexpr int nothing = std::numeric_limits<int>::min();
  const Index n = matrix.pattern.order();
  Scaling scaling{Array<std::int16_t>(n, 0), Array<std::int16_t>(n, 0)};
  for (int step = 0, changes = 1; step < 16 && std::exchange(changes, 0) > 0; ++step) {
    runtime::checkpoint();
    Array<int> of_rows(n, nothing);
    Array<int> of_cols(n, nothing);
    for (Index i = 0; i < n; ++i) {
      for (Offset k = matrix.pattern.starts[i]; k < matrix.pattern.starts[i + 1]; ++k) {
        if (matrix.values[k] == T{}) continue;
        const Index j = matrix.pattern.cols[k];
        const int size = (level_of(matrix.values[k]) >> 4) + scaling.rows[i] + scaling.cols[j];
        of_rows[i] = std::max(of_rows[i], size);
        of_cols[j] = std::max(of_cols[j], size);
      }
    }
    const auto correct = [&](std::int16_t& exponent, int size) {
      if (size == nothing || size / 2 == 0) return;
      constexpr int most = std::numeric_limits<Real<T>>::max_exponent / 2 - 1;
      exponent = static_cast<std::int16_t>(std::clamp(exponent - size / 2, -most, most));
      ++changes;
    };
    for (Index i = 0; i < n; ++i) {
      correct(scaling.rows[i], of_rows[i]);
      correct(scaling.cols[i], symmetric ? of_rows[i] : of_cols[i]);
    }
  }
  return scaling;
}

/// As many rows as there are columns, in which these are far from dependent.
template <class T>
std::vector<Index> pivot_rows(Columns<T> basis) {
  std::vector<Index> swaps(basis.cols);
  std::vector<Index> order(basis.cols);
  std::vector<Index> rows(basis.rows);
  std::iota(rows.begin(), rows.end(), 0);
  const Index found =
      basis.cols == 0 ? 0 : kernels::cpu::factor_panel<T>(basis.view(), basis.rows, 1, swaps.data(), order.data());
  for (Index k = 0; k < found; ++k) std::swap(rows[k], rows[swaps[k]]);
  return {rows.begin(), rows.begin() + basis.cols};
}

}  // namespace

template <class T>
NullSearch<T>::NullSearch(StoredMatrix<T>& matrix)
    : rt_(matrix.runtime),
      matrix_(matrix),
      symmetry_(matrix.has(Symmetry::hermitian)   ? Symmetry::hermitian
                : matrix.has(Symmetry::symmetric) ? Symmetry::symmetric
                                                  : Symmetry::general) {
  const auto values = runtime::acquire(matrix.values);
  const SparseRows& pattern = matrix.pattern;
  scaling_ = ruiz_scaling<T>({pattern, values.span()}, is_symmetric());
  double norm = 1;
  double trace = 0;
  for (Index i = 0; i < pattern.order(); ++i) {
    double sum = 0;
    for (Offset k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k) {
      const T value = kernels::scaled(values[k], scaling_.rows[i] + scaling_.cols[pattern.cols[k]]);
      sum += kernels::magnitude(value);
      trace += pattern.cols[k] == i ? std::real(value) : 0;
    }
    norm = std::max(norm, sum);
  }
  noise_ = noise_in_roundings * machine_epsilon<T> * norm;
  sign_ = trace < 0 ? -1 : 1;
}

template <class T>
Pin<T> NullSearch<T>::pin_at(Index row, Index col) const {
  constexpr auto size = static_cast<Real<T>>(1.0905077);  // near 1, and unlikely to cancel an entry
  return {row, col, kernels::scaled(sign_ * size, -scaling_.rows[row] - scaling_.cols[col])};
}

template <class T>
T NullSearch<T>::nudge(Index i, Index j, T value, int draw) const {
  const auto size = static_cast<Real<T>>(nudge_size<T> * noise_);
  std::uint64_t bits = ((Offset{i} + draw) * matrix_.order() + j + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 29)) * 0xBF58476D1CE4E5B9;
  const auto random = static_cast<Real<T>>(static_cast<double>(bits >> 40) * 0x1p-23 - 1);
  // Equal nudges would not move a complex null vector whose squares add up to zero.
  if (is_symmetric()) return i == j ? size * (1 + random / 2) * pin_at(i, i).value : T{};
  return value * size * random;
}

template <class T>
std::vector<Pin<T>> NullSearch<T>::structural_pins() const {
  const auto values = runtime::acquire(matrix_.values);
  const auto levels = tabulate<Level>(rt_, std::ssize(values), [&](Offset k) { return level_of(values[k]); });
  std::vector<Pin<T>> pins;
  if (is_symmetric()) {
    for (Index i = 0; i < matrix_.order(); ++i) {
      const auto row = std::span(levels).subspan(matrix_.pattern.starts[i], matrix_.pattern.row(i).size());
      if (std::ranges::count(row, level_of_zero) == std::ssize(row)) pins.push_back(pin_at(i, i));
    }
    return pins;
  }
  const Assignment assignment = best_assignment(rt_, {matrix_.pattern, levels});
  for (Index j = 0; j < matrix_.order(); ++j) {
    if (assignment.row_of_col[j] == none) pins.push_back(pin_at(assignment.free_rows[pins.size()], j));
  }
  return pins;
}

template <class T>
std::vector<Pin<T>> NullSearch<T>::more_pins(FactoredMatrix<T>& factored) const {
  const Index n = matrix_.order();
  const auto iterate = [&](bool transposed, const Columns<T>& from) {
    Columns<T> next = conjugated(from);
    divide(factored, transposed, next);
    orthonormalize(rt_, next.view());
    return next;
  };
  for (Index width = std::min(8, n);; width = static_cast<Index>(std::min<Offset>(Offset{4} * width, n))) {
    Columns<T> start{n, width};
    for (Index j = 0; j < width; ++j) std::ranges::copy(random_vector<T>(n, j), start.column(j).begin());
    Columns<T> right = iterate(false, iterate(true, start));
    keep_small(factored.matrix(false), false, suspicious<T> * noise_, right);
    if (right.cols == 0) return {};
    if (right.cols < width || width == n) return pins_for({right, is_symmetric() ? right : iterate(true, right)});
  }
}

template <class T>
std::vector<Pin<T>> NullSearch<T>::pins_for(const NullSpaces<T>& bases) const {
  const std::vector<Index> cols = pivot_rows(bases[0]);
  const std::vector<Index> rows = is_symmetric() ? cols : pivot_rows(bases[1]);
  std::vector<Pin<T>> pins;
  for (Index k = 0; k < count(cols); ++k) pins.push_back(pin_at(rows[k], cols[k]));
  return pins;
}

template <class T>
std::vector<Pin<T>> NullSearch<T>::resized(std::vector<Pin<T>> pins) const {
  for (Pin<T>& pin : pins) pin = pin_at(pin.row, pin.col);
  return pins;
}

/// The pinned matrix takes a null vector to one that is zero outside the pins' rows, so the solutions for those rows
/// span the null space. Their residuals gather in these rows, and refinement spreads them along the other space.
template <class T>
NullSpaces<T> NullSearch<T>::null_spaces(FactoredMatrix<T>& pinned, const std::vector<Pin<T>>& pins) const {
  NullSpaces<T> bases;
  const auto for_both = [&](auto change) {
    change(false);
    if (!is_symmetric()) return change(true);
    bases[1] = symmetry_ == Symmetry::hermitian ? conjugated(bases[0]) : bases[0];
  };
  for_both([&](bool transposed) {
    Columns<T>& basis = bases[transposed] = {matrix_.order(), count(pins)};
    for (Index k = 0; k < count(pins); ++k) basis.column(k)[transposed ? pins[k].col : pins[k].row] = 1;
    divide(pinned, transposed, basis);
    orthonormalize(rt_, basis.view());
  });
  for (int step = 0; step < 2; ++step) {
    for_both([&](bool transposed) {
      Columns<T>& basis = bases[transposed];
      Columns<T> correction = product(matrix_, transposed, basis);
      project_out<T>(rt_, conjugated(bases[!transposed]).view(), correction.view());
      divide(pinned, transposed, correction);
      std::ranges::transform(basis.values, correction.values, basis.values.begin(), std::plus<>());
      orthonormalize(rt_, basis.view());
    });
  }
  for_both([&](bool transposed) { keep_small(matrix_, transposed, noise_, bases[transposed]); });
  for (Columns<T>& basis : bases) basis.keep_first(std::min(bases[0].cols, bases[1].cols));
  return bases;
}

template <class T>
NullSpaces<T> NullSearch<T>::unscaled(NullSpaces<T> bases) const {
  for (const bool transposed : {false, true}) {
    rescale(bases[transposed], transposed, 1);
    orthonormalize(rt_, bases[transposed].view());
  }
  return bases;
}

template <class T>
void NullSearch<T>::rescale(Columns<T>& x, bool by_rows, int sign) const {
  const Array<std::int16_t>& exponents = by_rows ? scaling_.rows : scaling_.cols;
  for (Index j = 0; j < x.cols; ++j) {
    T* const column = x.column(j).data();
    for_each_index(rt_, x.rows, [&](Index i) { column[i] = kernels::scaled(column[i], sign * exponents[i]); });
  }
}

template <class T>
Columns<T> NullSearch<T>::product(StoredMatrix<T>& matrix, bool transposed, Columns<T> x) const {
  rescale(x, transposed, 1);
  Columns<T> result{x.rows, x.cols};
  const Array<T> zero(x.rows, T{});
  for (Index j = 0; j < x.cols; ++j)
    (transposed ? matrix.transposed() : matrix).residual(zero, x.column(j), result.column(j));
  rescale(result, !transposed, 1);
  return result;
}

template <class T>
void NullSearch<T>::divide(FactoredMatrix<T>& factored, bool transposed, Columns<T>& x) const {
  rescale(x, !transposed, -1);
  System<T> system = factored.system(false);
  system.transposed = transposed;  // only the factors are used, so the matrix need not be transposed
  apply_in_place<T>(system, x.values);
  rescale(x, transposed, -1);
}

/// Gram-Schmidt on the products, the longest first, with the same steps on the basis.
template <class T>
void NullSearch<T>::keep_small(StoredMatrix<T>& matrix, bool transposed, double limit, Columns<T>& basis) const {
  Columns<T> products = product(matrix, transposed, basis);
  const Index width = basis.cols;
  while (basis.cols > 0) {
    std::vector<double> lengths(basis.cols);
    runtime::parallel_for(rt_, basis.cols, [&](Index j) { lengths[j] = length_of<T>(products.column(j)); });
    const auto longest = static_cast<Index>(std::ranges::max_element(lengths) - lengths.begin());
    if (lengths[longest] <= limit) break;
    const Index last = basis.cols - 1;
    for (Columns<T>* both : {&basis, &products}) std::ranges::swap_ranges(both->column(longest), both->column(last));
    runtime::parallel_for(rt_, last, [&](Index j) {
      const View<T> p = products.view();
      typename Basis<T>::Wide dot = 0;
      for (Index i = 0; i < p.rows; ++i) dot += kernels::times<decltype(dot)>(kernels::conjugate(p(i, last)), p(i, j));
      const auto share = static_cast<T>(dot / (lengths[longest] * lengths[longest]));
      for (const View<T>& both : {basis.view(), p}) {
        for (Index i = 0; i < p.rows; ++i) both(i, j) -= kernels::times(share, both(i, last));
      }
    });
    basis.keep_first(last);
  }
  if (basis.cols < width) orthonormalize(rt_, basis.view());
}

#define SLUICE_INSTANTIATE(T) template class NullSearch<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
