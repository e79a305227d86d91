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
  const runtime::DataOptions travels{.pinned = system.gpu != none};
  for (Data<T>* vectors : {&b, &x, &last_x}) *vectors = system.devices.create(size, travels);
  for (Data<T>* vectors : {&residual, &correction}) *vectors = system.devices.create(size);
  norms = system.devices.template create<ResidualNorms>(columns, travels);
}

template <class T>
int solve_and_refine(const System<T>& system, RefinementVectors<T>& vectors, double target, const Deliver<T>& deliver) {
  const std::size_t n = system.order();
  const auto deliver_from = [&](const Data<T>& x, Index j, const ResidualNorms& norms) {
    deliver(j, runtime::acquire(x).span().subspan(j * n, n), norms);
  };
  std::vector<Index> open(vectors.columns());
  std::iota(open.begin(), open.end(), 0);
  std::vector<ResidualNorms> last(open.size());

  TaskGroup group(system.runtime());
  system.factors.solve(group, vectors.b, vectors.x, vectors.columns(), system.transposed);
  for (int step = 0;; ++step) {
    if (system.gpu != none) group.prefetch(vectors.x, runtime::Place::cpu());
    system.submit_residual(group, vectors.b, vectors.x, vectors.residual, vectors.norms);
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
      error <= before ? deliver_from(vectors.x, j, norms[j]) : deliver_from(vectors.last_x, j, last[j]);
      return true;
    });
    if (open.empty()) return step;
    norms.release();
    submit_step(system, vectors, group);
  }
}

#define SLUICE_INSTANTIATE(T)           \
  template struct RefinementVectors<T>; \
  template int solve_and_refine(const System<T>&, RefinementVectors<T>&, double, const Deliver<T>&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
