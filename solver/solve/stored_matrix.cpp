#include "solve/stored_matrix.hpp"

#include <fmt/format.h>

#include "core/loops.hpp"
#include "factor/host_residual.hpp"
#include "sluice/error.hpp"

namespace sluice {

template <class T>
struct StoredMatrix<T>::Transpose {
  Transposed layout;
  SourceHandles sources;
  StoredMatrix matrix;
  bool has_values = false;

  Transpose(runtime::Runtime& rt, const SparseRows& rows)
      : layout(transpose(rt, rows)), sources{lend(rt, layout.sources)}, matrix(rt, layout.pattern) {}
};

template <class T>
StoredMatrix<T>::StoredMatrix(runtime::Runtime& rt, const SparseRows& rows)
    : runtime(rt), pattern(rows), starts(lend(rt, rows.starts)) {
  if (std::ssize(rows.cols) >= rows.entries()) restore();
}

template <class T>
StoredMatrix<T>::~StoredMatrix() = default;

template <class T>
void StoredMatrix<T>::release() {
  forget_values();
  transpose_.reset();
  symmetry_test_.reset();
  diagonal_ = Array<Offset>();
  is_pinned_ = false;
  cols = {};
  values = {};
}

template <class T>
void StoredMatrix<T>::restore() {
  cols = lend(runtime, pattern.cols);
  values = runtime.create<T>(pattern.entries());
  symmetry_test_.emplace(runtime, pattern);
}

template <class T>
void StoredMatrix<T>::forget_values() {
  if (transpose_) transpose_->has_values = false;
  misfits_[0] = misfits_[1] = std::nullopt;
  gpu_devices_ = nullptr;
  host_values_ = nullptr;
}

template <class T>
runtime::Acquired<T> StoredMatrix<T>::new_values() {
  forget_values();
  runtime::Acquired<T> room = runtime::acquire(values, runtime::Mode::write);
  host_values_ = room.data();
  return room;
}

template <class T>
void StoredMatrix<T>::pin_values() {
  forget_values();
  if (!std::exchange(is_pinned_, true)) values = runtime.create<T>(pattern.entries(), {.pinned = true});
}

template <class T>
bool StoredMatrix<T>::gather_on_gpu(Devices<T>& devices, const SourceHandles& sources, const Data<T>& given) {
  forget_values();
  gpu_devices_ = &devices;
  return sluice::gather_on_gpu(devices, sources, given, values);
}

template <class T>
bool StoredMatrix<T>::has_on_gpu(Symmetry symmetry) const {
  return !find_on_gpu<Index>(*gpu_devices_, "test symmetry", {read(starts), read(cols), read(values)},
                             [&](TaskContext& c, GpuKernels<T>& kernels, Index* misfit) {
                               kernels.test_symmetry(rows_in(c), symmetry, misfit);
                             });
}

template <class T>
Offset StoredMatrix<T>::misfit(Symmetry symmetry) {
  std::optional<Offset>& known = known_misfit(symmetry);
  if (!known && gpu_devices_ != nullptr && has_on_gpu(symmetry)) known = none;
  if (!known) known = symmetry_test_->find_misfit<T>(runtime::acquire(values).span(), symmetry);
  return *known;
}

template <class T>
void StoredMatrix<T>::test_symmetry(Symmetry symmetry, runtime::TaskGroup& group) {
  if (gpu_devices_ != nullptr) return static_cast<void>(misfit(symmetry));
  group.submit({.name = "test symmetry", .data = {read(values)}, .cpu = [this, symmetry](TaskContext& c) {
                  known_misfit(symmetry) = symmetry_test_->find_misfit<T>({c[values], values.size()}, symmetry);
                }});
}

template <class T>
DiagonalSigns StoredMatrix<T>::diagonal_signs(const Scaling& scaling) {
  if (gpu_devices_ == nullptr) {
    if (diagonal_.empty()) diagonal_ = tabulate<Offset>(runtime, order(), [&](Index i) { return pattern.find(i, i); });
    return sluice::diagonal_signs<T>(runtime, {pattern, runtime::acquire(values).span()}, scaling, diagonal_);
  }
  const auto exponents = lend(runtime, scaling.rows);
  const auto found = find_on_gpu<kernels::DiagonalFindings>(*gpu_devices_, "inspect diagonal",
                                                            {read(starts), read(cols), read(values), read(exponents)},
                                                            [&](TaskContext& c, GpuKernels<T>& kernels, auto* all) {
                                                              kernels.inspect_diagonal(rows_in(c), c[exponents], all);
                                                            });
  if (found.misfit_from_end > 0) return {order() - static_cast<Index>(found.misfit_from_end)};
  return {none, 1 / found.inverse, found.negative > 0};
}

/// A new scaling takes a matching, so the last one is tried first.
template <class T>
Offset StoredMatrix<T>::scaled_misfit(Symmetry symmetry) {
  const auto numbers = runtime::acquire(values);
  if (symmetry_test_->agrees_entry_by_entry<T>(numbers.span(), symmetry)) return none;
  const auto find = [&] { return symmetry_test_->find_scaled_misfit<T>(numbers.span(), symmetry, test_scaling_); };
  if (!test_scaling_.rows.empty() && find() == none) return none;
  test_scaling_ = Mirrored<T>({pattern, numbers.span()}).scaling(runtime);
  return find();
}

template <class T>
bool StoredMatrix<T>::has_when_scaled(Symmetry symmetry) {
  return has(symmetry) && (symmetry_test_->has_seen_only_equal_triangles() || scaled_misfit(symmetry) == none);
}

template <class T>
void StoredMatrix<T>::require(Symmetry symmetry, const char* purpose, int index_base) {
  test_scaling_ = {};
  const Offset k = has(symmetry) ? scaled_misfit(symmetry) : misfit(symmetry);
  if (k == none) return;
  const auto numbers = runtime::acquire(values);
  const auto describe = [&](Index i, Index j) {
    const Offset place = pattern.find(i, j);
    const T value = place == none ? T{} : numbers[place];
    return fmt::format("row {}, column {} holds {}{}", Offset{i} + index_base, Offset{j} + index_base, std::real(value),
                       is_complex<T> ? fmt::format("{:+}i", std::imag(value)) : "");
  };
  const Index i = row_of_entry(pattern.starts, k);
  const Index j = pattern.cols[k];
  const char* kind = !is_complex<T>                    ? "symmetric"
                     : symmetry == Symmetry::hermitian ? "Hermitian"
                                                       : "symmetric or Hermitian";
  throw Error(Failure::bad_input, fmt::format("{} needs a {} matrix, but {}{}", purpose, kind, describe(i, j),
                                              i == j ? "" : " and " + describe(j, i)));
}

template <class T>
StoredMatrix<T>& StoredMatrix<T>::transposed() {
  if (original_ != nullptr) return *original_;
  if (!transpose_) {
    transpose_ = std::make_unique<Transpose>(runtime, pattern);
    transpose_->matrix.original_ = this;
  }
  if (transpose_->has_values) return transpose_->matrix;
  if (gpu_devices_ != nullptr) {
    transpose_->matrix.gather_on_gpu(*gpu_devices_, transpose_->sources, values);
  } else {
    const auto from = runtime::acquire(values);
    const auto to = transpose_->matrix.new_values();
    for_each_index(runtime, pattern.entries(), [&](Offset e) { to[e] = from[transpose_->layout.sources[e]]; });
  }
  transpose_->has_values = true;
  return transpose_->matrix;
}

template <class T>
ResidualNorms StoredMatrix<T>::residual(std::span<const T> b, std::span<const T> x, std::span<T> r,
                                        const T* last_x) const {
  const auto with = [&](const T* numbers) {
    return host_residual<T>(runtime, {order(), pattern.entries(), pattern.starts.data(), pattern.cols.data(), numbers,
                                      x.data(), b.data(), r.data(), last_x});
  };
  return host_values_ != nullptr ? with(host_values_) : with(runtime::acquire(values).data());
}

template <class T>
Array<double> StoredMatrix<T>::row_sizes(std::span<const T> b, std::span<const T> x) const {
  const auto numbers = runtime::acquire(values);
  Array<double> sizes(order());
  for_each_row(runtime, pattern.starts, [&](Index i) {
    kernels::RowSums row{0, 0, 0, kernels::modulus(b[i]), count(pattern.row(i))};
    for (Offset e = pattern.starts[i]; e < pattern.starts[i + 1]; ++e) {
      const double entry = kernels::modulus(numbers[e]);
      row.matrix += entry;
      row.products += entry * kernels::modulus(x[pattern.cols[e]]);
    }
    sizes[i] = kernels::row_size<T>(row);
  });
  return sizes;
}

template <class T>
Array<double> StoredMatrix<T>::row_sums() const {
  const auto numbers = runtime::acquire(values);
  Array<double> sums(order(), 0);
  for_each_row(runtime, pattern.starts, [&](Index i) {
    for (Offset e = pattern.starts[i]; e < pattern.starts[i + 1]; ++e) sums[i] += kernels::modulus(numbers[e]);
  });
  return sums;
}

#define SLUICE_INSTANTIATE(T) template class StoredMatrix<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
