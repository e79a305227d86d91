#include "solve/system.hpp"

#include "core/loops.hpp"

namespace sluice {

template <class T>
void System<T>::submit_residual(TaskGroup& group, const Data<T>& b, const Data<T>& x, const Data<T>& r,
                                const Data<ResidualNorms>& norms) const {
  Task task{
      .name = "residual",
      .data = {read(matrix.starts), read(matrix.cols), read(matrix.values), read(b), read(x), write(r), write(norms)},
      .place = place_of(gpu)};
  group.submit(devices.with_body(std::move(task), [=, &m = matrix](TaskContext& c, TileKernels<T>& kernels) {
    const Index n = m.pattern.order();
    for (Offset j = 0; j < count(norms); ++j) {
      kernels.residual(
          {n, m.pattern.entries(), c[m.starts], c[m.cols], c[m.values], c[x] + j * n, c[b] + j * n, c[r] + j * n},
          c[norms] + j);
    }
  }));
}

template <class T>
ResidualNorms System<T>::residual(std::span<const T> b, std::span<const T> x, std::span<T> r) const {
  const auto values = runtime::acquire(matrix.values);
  const SparseRows& rows = matrix.pattern;
  ResidualNorms norms;
  devices.host_kernels().residual(
      {order(), rows.entries(), rows.starts.data(), rows.cols.data(), values.data(), x.data(), b.data(), r.data()},
      &norms);
  return norms;
}

template <class T>
void System<T>::apply_inverse(std::span<const T> b, std::span<T> x, bool flipped) const {
  TaskGroup group(runtime());
  factors.solve(group, Data<T>(runtime().borrow(b)), runtime().borrow(x), 1, transposed != flipped);
  group.wait();
}

template <class T>
Array<double> System<T>::row_sizes(std::span<const T> b, std::span<const T> x) const {
  const auto values = runtime::acquire(matrix.values);
  const SparseRows& rows = matrix.pattern;
  Array<double> sizes(order());
  for_each_row(runtime(), rows.starts, [&](Index i) {
    sizes[i] = kernels::modulus(b[i]);
    for (Offset e = rows.starts[i]; e < rows.starts[i + 1]; ++e) {
      sizes[i] += kernels::modulus(values[e]) * kernels::modulus(x[rows.cols[e]]);
    }
  });
  return sizes;
}

#define SLUICE_INSTANTIATE(T) template struct System<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
