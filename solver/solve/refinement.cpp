#include "solve/refinement.hpp"

namespace sluice {
namespace {

/// Submits the residual of each column, and its norms. Before the first step `last_x` is empty.
template <class T>
void submit_residual(const System<T>& system, const Data<T>& b, const RefinementVectors<T>& v, const Data<T>& last_x,
                     TaskGroup& group) {
  const StoredMatrix<T>& m = system.matrix;
  Task task{.name = "residual",
            .data = {read(m.starts), read(m.cols), read(m.values), read(b), read(v.x), read(last_x), write(v.residual),
                     write(v.norms)},
            .place = place_of(system.gpu)};
  group.submit(system.devices.with_body(std::move(task), [&m, b, x = v.x, last_x, r = v.residual, norms = v.norms](
                                                             TaskContext& c, TileKernels<T>& kernels) {
    for (Index j = 0; j < count(norms); ++j) {
      const Offset first = Offset{j} * m.order();
      kernels.residual({m.order(), m.pattern.entries(), c[m.starts], c[m.cols], c[m.values], c[x] + first, c[b] + first,
                        c[r] + first, last_x ? c[last_x] + first : nullptr},
                       c[norms] + j);
    }
  }));
}

template <class T>
void submit_step(const System<T>& system, RefinementVectors<T>& v, TaskGroup& group) {
  std::swap(v.x, v.last_x);
  system.factors.solve(group, v.residual, v.correction, v.columns(), system.transposed);
  Task add{.name = "correct", .data = {read(v.last_x), read(v.correction), write(v.x)}, .place = place_of(system.gpu)};
  group.submit(system.devices.with_body(std::move(add), [v](TaskContext& c, TileKernels<T>& kernels) {
    kernels.add(c[v.last_x], c[v.correction], c[v.x], static_cast<Offset>(v.x.size()));
  }));
}

}  // namespace

template <class T>
RefinementVectors<T>::RefinementVectors(const System<T>& system, Index columns) {
  const Offset size = Offset{system.order()} * columns;
  for (Data<T>* vectors : {&x, &last_x, &residual, &correction}) *vectors = system.devices.create(size);
  norms = system.devices.template create<ResidualNorms>(columns);
}

template <class T>
int solve_and_refine(const System<T>& system, const Data<T>& b, RefinementVectors<T>& vectors, double target,
                     const Deliver<T>& deliver) {
  const Index columns = vectors.columns();
  if (const auto refined =
          system.transposed ? std::nullopt : system.factors.refine_on_ranks(b, vectors.x, columns, target)) {
    for (Index j = 0; j < columns; ++j) deliver(j, vectors.x, refined->norms[j]);
    return refined->steps;
  }
  const auto settle = [&](Index j, bool latest, const ResidualNorms& norms) {
    deliver(j, latest ? vectors.x : vectors.last_x, norms);
  };
  Convergence<T> convergence(columns, target);
  TaskGroup group(system.runtime());
  system.factors.solve(group, b, vectors.x, columns, system.transposed);
  for (;; submit_step(system, vectors, group)) {
    submit_residual(system, b, vectors, convergence.steps() > 0 ? vectors.last_x : Data<T>(), group);
    if (system.gpu != none) group.prefetch(vectors.norms, runtime::Place::cpu());
    group.wait();
    if (!convergence.wants_a_step(runtime::acquire(vectors.norms).span(), settle)) return convergence.steps();
  }
}

#define SLUICE_INSTANTIATE(T)           \
  template struct RefinementVectors<T>; \
  template int solve_and_refine(const System<T>&, const Data<T>&, RefinementVectors<T>&, double, const Deliver<T>&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
