// Refinement that stays out of the near null space. The inverse amplifies only that part of a residual which lies along
// the near null vectors of the transpose. That part is a small share of a residual made of rounding errors, so it is
// left uncorrected.
#include "solve/basis.hpp"
#include "solve/rescue.hpp"

namespace sluice {
namespace {

/// Adds the near null vectors of the transpose to `basis`. A solve turns a random vector into one of them, until all
/// are found and what is new in the next is far shorter. Returns false if that does not happen.
template <class T>
bool find_near_null_space(const System<T>& system, const ResidualNorms& norms, Basis<T>& basis) {
  constexpr unsigned most_dimensions = 12;
  constexpr double gap = 1e-4;
  Array<T> solved(system.order());
  typename Basis<T>::Vector v(solved.size());
  double first_length = 0;
  for (unsigned k = 0; k <= most_dimensions; ++k) {
    system.apply_inverse(random_vector<T>(system.order(), k), solved, true);
    for (Index i = 0; i < count(v); ++i) {
      v[i] = kernels::conjugate(typename Basis<T>::Wide(solved[i])) * (basis.sizes()[i] / norms.x);
    }
    for (int pass = 0; pass < 2; ++pass) basis.orthogonalize(v);
    if (basis.length(v) < gap * first_length) return true;
    first_length = std::max(first_length, basis.add(v));
  }
  return false;
}

}  // namespace

template <class T>
int refine_beside_null_space(const System<T>& system, BestSolution<T>& best, double tolerance) {
  constexpr int most_steps = 3;
  Basis<T> basis(system.matrix, system.matrix.row_sizes(best.b, best.x));
  if (!find_near_null_space(system, best.norms, basis)) return 0;
  Array<T> x = best.x;
  Array<T> r(x.size());
  Array<T> correction(x.size());
  int steps = 0;
  for (; system.matrix.residual(best.b, x, r).componentwise > tolerance; ++steps) {
    if (steps == most_steps) return steps;
    auto weighted = basis.weighted(r);
    basis.orthogonalize(weighted);
    basis.unweigh(weighted, r);
    system.apply_inverse(r, correction);
    for (Index i = 0; i < count(x); ++i) x[i] += correction[i];
  }
  best.offer(system.matrix, x, r);
  return steps;
}

#define SLUICE_INSTANTIATE(T) template int refine_beside_null_space(const System<T>&, BestSolution<T>&, double);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
