#include "solve/refinement.hpp"

#include "solve/convergence.hpp"

namespace sluice {
namespace {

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
  Convergence convergence(columns, target);
  TaskGroup group(system.runtime());
  system.factors.solve(group, b, vectors.x, columns, system.transposed);
  for (;; submit_step(system, vectors, group)) {
    system.submit_residual(group, b, vectors.x, vectors.residual, vectors.norms);
    if (system.gpu != none) group.prefetch(vectors.norms, runtime::Place::cpu());
    group.wait();
    if (!convergence.wants_a_step(runtime::acquire(vectors.norms).span(), settle)) return convergence.steps();
  }
}

template <class T>
bool refinement_contracts(const System<T>& system) {
  constexpr int steps = 3;
  const Index n = system.order();
  const Array<T> zero(n, T{});
  Array<T> error(n);
  Array<T> residual(n);
  Array<T> correction(n);
  for (Index i = 0; i < n; ++i) error[i] = static_cast<Real<T>>(1 + (i * std::uint64_t{2654435761} % 1021) / 1021.0);
  double before = system.residual(zero, error, residual).x;
  for (int step = 0; step < steps; ++step) {
    system.apply_inverse(residual, correction);
    system.devices.host_kernels().add(error.data(), correction.data(), error.data(), n);
    const double after = system.residual(zero, error, residual).x;
    if (!(after <= before / 4)) return false;
    before = after;
  }
  return true;
}

#define SLUICE_INSTANTIATE(T)                           \
  template bool refinement_contracts(const System<T>&); \
  template struct RefinementVectors<T>;                 \
  template int solve_and_refine(const System<T>&, const Data<T>&, RefinementVectors<T>&, double, const Deliver<T>&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
