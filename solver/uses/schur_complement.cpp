#include "uses/schur_complement.hpp"

#include <fmt/core.h>

#include "core/loops.hpp"
#include "sluice/kernels/cpu.hpp"
#include "solve/basis.hpp"
#include "uses/apply.hpp"
#include "uses/chosen_rows.hpp"

namespace sluice {
namespace {

/// Returns `work()`. If that finds a singular matrix, the message says that it is the interior.
template <class Work>
auto blaming_interior(Work work) {
  try {
    return work();
  } catch (const Error& error) {
    constexpr std::string_view subject = "the matrix ";
    const std::string_view message = error.what();
    const bool is_of_interior = error.failure() == Failure::singular || error.failure() == Failure::indefinite;
    if (!is_of_interior || !message.starts_with(subject)) throw;
    // The order and the structural rank in that message would count the kept unknowns too.
    if (const std::size_t cause = message.find(", and ");
        message.find("structural rank") < cause && cause < message.size())
      throw Error(error.failure(), fmt::format("the interior is structurally singular: {}", message.substr(cause + 6)));
    throw Error(error.failure(), fmt::format("the interior {}", message.substr(subject.size())));
  }
}

}  // namespace

template <class T>
SchurComplement<T>::SchurComplement(Devices<T>& devices, distributed::Team* team, const Options& options,
                                    const Pattern& pattern, std::span<const T> values, Indices keep)
    : devices_(devices),
      team_(team),
      options_(options),
      import_(devices.runtime(), pattern, options.index_base),
      whole_(devices.runtime(), import_.pattern()),
      border_{whole_.pattern, checked_numbers(keep, whole_.order(), "the kept unknown", options.index_base)},
      kept_number_(whole_.order(), none) {
  for (Index k = 0; k < count(border_.kept); ++k) {
    if (std::exchange(kept_number_[border_.kept[k]], k) == none) continue;
    throw Error(Failure::bad_input, fmt::format("unknown {} is kept twice", border_.kept[k] + options.index_base));
  }
  interior_pattern_.cols.reserve(whole_.pattern.entries());
  for (Index i = 0; i < whole_.order(); ++i) {
    const auto is_interior = [&](Index j) { return kept_number_[j] == none; };
    if (is_interior(i))
      std::ranges::copy_if(whole_.pattern.row(i), std::back_inserter(interior_pattern_.cols), is_interior);
    if (!is_interior(i)) interior_pattern_.cols.push_back(i);
    interior_pattern_.starts.push_back(std::ssize(interior_pattern_.cols));
  }
  border_.values = devices.runtime().template create<T>(whole_.pattern.entries());
  blaming_interior([&] { return take_values(values); });
}

template <class T>
Array<T> SchurComplement<T>::take_values(std::span<const T> values) {
  const SparseRows& pattern = whole_.pattern;
  import_.gather(whole_.runtime, values, whole_.new_values().span());
  Array<T> own(interior_pattern_.entries());
  {
    const auto all = runtime::acquire(whole_.values);
    const auto bordered = runtime::acquire(Data<T>(border_.values), runtime::Mode::write);
    const auto first = static_cast<Index>(std::ranges::find(kept_number_, none) - kept_number_.begin());
    const Offset diagonal = first < pattern.order() ? pattern.find(first, first) : none;
    border_.sign = diagonal != none && std::real(all[diagonal]) < 0 ? -1 : 1;  // a definite interior stays so
    for_each_row(whole_.runtime, pattern.starts, [&](Index i) {
      Offset next = interior_pattern_.starts[i];
      if (kept_number_[i] != none) own[next] = static_cast<Real<T>>(border_.sign);
      for (Offset k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k) {
        const int kept = (kept_number_[i] != none ? 1 : 0) + (kept_number_[pattern.cols[k]] != none ? 1 : 0);
        bordered[k] = kept == 2 ? T{} : all[k];
        if (kept == 0) own[next++] = all[k];
      }
    });
  }
  Options options = options_;
  const Symmetry likely =
      options.form == Form::cholesky || whole_.has(Symmetry::hermitian) ? Symmetry::hermitian : Symmetry::symmetric;
  if (options.form == Form::cholesky || options.form == Form::ldl)
    whole_.require(likely, "a symmetric form", options.index_base);
  const Symmetry symmetry = options.form != Form::lu && whole_.has_when_scaled(likely) ? likely : Symmetry::general;
  if (interior_ && symmetry == border_.symmetry) return own;

  interior_.reset();
  border_.symmetry = symmetry;
  if (symmetry == Symmetry::general) options.form = Form::lu;
  auto interior = std::make_unique<InnerSolver<T>>(devices_, team_, options, SparseView<T>{interior_pattern_, own});
  const bool has_both = !border_.kept.empty() && count(border_.kept) < pattern.order();
  interior->matrix.analyze(
      {.fronts = true, .full_precision = true, .whole = true, .border = has_both ? &border_ : nullptr});
  interior_ = std::move(interior);
  return own;
}

template <class T>
void SchurComplement<T>::factor(std::span<const T> values, Accuracy& accuracy) {
  // No refinement helps S, so its default is wider than that of a solve.
  const double tolerance = options_.tolerance.value_or(std::max(default_tolerance<T>, 1e-10));
  const bool has_pivots = std::exchange(is_factored_, false);
  blaming_interior([&] {
    const Array<T> own = take_values(values);
    FactoredMatrix<T>& interior = interior_->matrix;
    interior.factor(own, has_pivots);
    for (;; ++accuracy.refactorizations) {
      read_complement();
      accuracy.strict_error = accuracy.componentwise_error = whole_.order() == 0 ? 0 : check_complement();
      if (accuracy.componentwise_error <= tolerance) return;
      if (interior.apply(Remedy::strict) || interior.apply(Remedy::reordered)) continue;
      throw Error(Failure::inaccurate,
                  fmt::format("the accuracy was not reached: the backward error of the Schur complement is {:.1e}, and "
                              "the tolerance is {:.1e}",
                              accuracy.componentwise_error, tolerance));
    }
  });
  is_factored_ = true;
}

template <class T>
void SchurComplement<T>::read_complement() {
  const Index size = count(border_.kept);
  complement_.resize(square(size));
  const View<T> s = packed(complement_.data(), size, size);
  if (size == 0 || size == whole_.order()) {
    std::ranges::fill(complement_, T{});
  } else {
    const SharedSupernodes<T> factors = interior_->matrix.system(false).factors.supernodes(Wanted::open_front);
    const Supernode<T>& open = factors->nodes.back();
    const View<const T> from = open.square();
    const auto rows = tabulate<std::pair<Index, int>>(whole_.runtime, size, [&](Index i) {
      return std::pair(kept_number_[factors->row_order[open.first + i]], factors->row_exponent(open.first + i));
    });
    runtime::parallel_chunks(whole_.runtime, size, 16, [&](Index begin, Index end) {
      for (Index i = 0; i < size; ++i) {
        for (Index j = begin; j < end; ++j) {
          const T value = !factors->is_symmetric() || i > j ? from(i, j)
                          : i == j                          ? on_diagonal(from(i, i), factors->symmetry)
                                                            : mirror_of(from(j, i), factors->symmetry);
          const Index col = factors->col_order[open.first + j];
          s(rows[i].first, kept_number_[col]) = kernels::scaled(value, -rows[i].second - factors->scaling.cols[col]);
        }
      }
    });
  }
  const SparseRows& pattern = whole_.pattern;
  const auto values = runtime::acquire(whole_.values);
  for (const Index i : border_.kept) {
    for (Offset k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k) {
      if (const Index col = kept_number_[pattern.cols[k]]; col != none) s(kept_number_[i], col) += values[k];
    }
  }
}

/// An unrefined solve extends a random x_K to an x with A x = (0, S x_K), up to the backward error of the factors,
/// however ill-conditioned the interior is. Another has a known solution, and tells whether the interior is singular.
template <class T>
double SchurComplement<T>::check_complement() {
  FactoredMatrix<T>& interior = interior_->matrix;
  const Index n = whole_.order();
  Scaling scaling = interior.factorer()->scaling();
  sink_border<T>(border_, false, scaling);
  constexpr int most = std::numeric_limits<Real<T>>::max_exponent - 16;
  Array<T> known = random_vector<T>(n, 0);  // all of one size after scaling
  for (Index j = 0; j < n; ++j) known[j] = kernels::scaled(known[j], std::clamp<int>(scaling.cols[j], -most, most));
  const Array<T> zero(n, T{});
  Array<T> x = zero;
  for (const Index i : border_.kept) x[i] = known[i];
  Columns<T> solved{n, 2};
  whole_.residual(zero, x, solved.column(0));
  interior.matrix(false).residual(zero, known, solved.column(1));
  clear_kept(solved);
  apply_in_place<T>(interior.system(false), solved.values);

  std::pair<double, Index> worst{0, 0};
  for (Index j = 0; j < n; ++j) {
    if (kept_number_[j] != none) continue;
    x[j] = solved.column(0)[j];
    const double error = kernels::magnitude(solved.column(1)[j] + known[j]) / kernels::magnitude(known[j]);
    worst = std::max(worst, {std::isnan(error) ? HUGE_VAL : error, j});
  }
  const int replacements = interior.replacements();
  if (worst.first * half_the_digits < T >> 1 && interior.is_singular_to_working_precision()) {
    throw Error(Failure::singular,
                fmt::format("the interior is singular to working precision: column {} depends on the others",
                            Offset{worst.second} + options_.index_base));
  }
  if (interior.replacements() != replacements) return read_complement(), check_complement();

  Array<T> b = zero;
  const Index size = count(border_.kept);
  Columns<T> product{size, 2};  // -S x_K beside x_K
  for (Index k = 0; k < size; ++k) product.column(1)[k] = x[border_.kept[k]];
  if (size > 0) {
    kernels::cpu::subtract_product<T>(packed(complement_.data(), size, size), product.view().col_range(1, 2),
                                      product.view().col_range(0, 1));
  }
  for (Index k = 0; k < size; ++k) b[border_.kept[k]] = -product.column(0)[k];
  Array<T> residual(n);
  if (!std::isfinite(whole_.residual(b, x, residual).componentwise)) return HUGE_VAL;
  for (Index j = 0; j < n; ++j) x[j] = std::abs(x[j]) + std::abs(known[j]);  // x may decay to nothing
  const Array<double> sizes = whole_.row_sizes(b, x);
  double error = 0;
  for (Index i = 0; i < n; ++i) error = std::max(error, kernels::modulus(residual[i]) / sizes[i]);
  return error;
}

template <class T>
std::span<const T> SchurComplement<T>::matrix() const {
  if (!is_factored_) throw Error(Failure::bad_input, "there is no Schur complement: call factor first");
  return complement_;
}

template <class T>
Index SchurComplement<T>::columns_of(std::span<const T> b, std::size_t other) const {
  matrix();
  const std::size_t n = whole_.order();
  const std::size_t columns = n == 0 ? 0 : b.size() / n;
  if (columns * n != b.size())
    throw Error(Failure::bad_input, fmt::format("b has {} entries, which is no multiple of the order {}", b.size(), n));
  if (other != columns * border_.kept.size()) {
    throw Error(Failure::bad_input, fmt::format("there are {} entries for {} columns of {} kept unknowns", other,
                                                columns, border_.kept.size()));
  }
  require_finite_sides(b, whole_.order(), options_.index_base);
  return static_cast<Index>(columns);
}

template <class T>
void SchurComplement<T>::clear_kept(Columns<T>& vectors) const {
  for (Index j = 0; j < vectors.cols; ++j) {
    for (const Index i : border_.kept) vectors.column(j)[i] = T{};
  }
}

template <class T>
void SchurComplement<T>::condense(std::span<const T> b, std::span<T> g, Accuracy& accuracy) {
  const Offset n = whole_.order();
  Columns<T> x{whole_.order(), columns_of(b, g.size()), Array<T>(b.begin(), b.end())};
  if (b.empty()) return;
  clear_kept(x);
  interior_->checked.solve(x.values, x.values, Operation::plain, accuracy);
  Array<T> rest(n);
  for (Index j = 0; j < x.cols; ++j) {
    whole_.residual(b.subspan(j * n, n), x.column(j), rest);
    std::ranges::transform(border_.kept, g.begin() + j * std::ssize(border_.kept), [&](Index i) { return rest[i]; });
  }
}

template <class T>
void SchurComplement<T>::expand(std::span<const T> b, std::span<const T> kept_x, std::span<T> x, Accuracy& accuracy) {
  const Offset n = whole_.order();
  const Offset size = std::ssize(border_.kept);
  Columns<T> inside{whole_.order(), columns_of(b, kept_x.size())};
  if (x.size() != b.size())
    throw Error(Failure::bad_input, fmt::format("x has {} entries, but b has {}", x.size(), b.size()));
  if (!std::ranges::all_of(kept_x, [](T value) { return std::isfinite(kernels::magnitude(value)); }))
    throw Error(Failure::bad_input, "a kept unknown is not finite");
  if (b.empty()) return;
  const auto put_kept = [&](Index j, std::span<T> column) {
    for (Offset k = 0; k < size; ++k) column[border_.kept[k]] = kept_x[j * size + k];
  };
  Array<T> given(n, T{});
  for (Index j = 0; j < inside.cols; ++j) {
    put_kept(j, given);
    whole_.residual(b.subspan(j * n, n), given, inside.column(j));
  }
  clear_kept(inside);
  interior_->checked.solve(inside.values, inside.values, Operation::plain, accuracy);
  for (Index j = 0; j < inside.cols; ++j) put_kept(j, inside.column(j));
  std::ranges::copy(inside.values, x.begin());
}

#define SLUICE_INSTANTIATE(T) template class SchurComplement<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
