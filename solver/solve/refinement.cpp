#include "solve/refinement.hpp"

#include <algorithm>
#include <numeric>

namespace sluice {
namespace {

/// Enough to gain 14 digits at half a digit a step. What converges more slowly is better left to GMRES.
constexpr int most_steps = 28;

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
  std::vector<Index> open(vectors.columns());
  std::iota(open.begin(), open.end(), 0);
  std::vector<ResidualNorms> last(open.size());

  TaskGroup group(system.runtime());
  system.factors.solve(group, b, vectors.x, vectors.columns(), system.transposed);
  for (int step = 0;; ++step) {
    system.submit_residual(group, b, vectors.x, vectors.residual, vectors.norms);
    if (system.gpu != none) group.prefetch(vectors.norms, runtime::Place::cpu());
    group.wait();

    auto norms = runtime::acquire(vectors.norms);
    std::erase_if(open, [&](Index j) {
      const double error = norms[j].componentwise;
      const double before = step == 0 ? HUGE_VAL : last[j].componentwise;
      if (error > target && error < before / 2 && step < most_steps) {
        last[j] = norms[j];
        return false;
      }
      error <= before ? deliver(j, vectors.x, norms[j]) : deliver(j, vectors.last_x, last[j]);
      return true;
    });
    if (open.empty()) return step;
    norms.release();
    submit_step(system, vectors, group);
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
