#include "distributed/rank_system.hpp"

#include "solve/convergence.hpp"

namespace sluice::distributed {

/// b is packed, and so is the result.
template <class T>
runtime::Acquired<T> RankSystem<T>::sweep(View<const T> b, bool flipped) const {
  const Data<T> given = rt_.create<T>(Offset{b.rows} * b.cols);
  std::copy_n(b.data, given.size(), runtime::acquire(given, runtime::Mode::write).data());
  return runtime::acquire(fronts_.sweep(given, b.cols, transposed_ != flipped));
}

template <class T>
void RankSystem<T>::apply_inverse(std::span<const T> b, std::span<T> x, bool flipped) const {
  std::ranges::copy(sweep(packed(b.data(), count(b), 1), flipped).span(), x.begin());
}

template <class T>
int RankSystem<T>::refine(View<const T> b, View<T> x, double target, std::span<ResidualNorms> norms) const {
  const Index size = b.rows;
  const Index with_ghosts = matrix_.pattern().order();
  const auto work_space = [&](Index rows) {
    return runtime::acquire(rt_.create<T>(Offset{rows} * b.cols), runtime::Mode::write);
  };
  const std::array spaces = {work_space(with_ghosts), work_space(with_ghosts), work_space(size)};
  View<T> latest = packed(spaces[0].data(), with_ghosts, b.cols);
  View<T> before = packed(spaces[1].data(), with_ghosts, b.cols);
  const View<T> r = packed(spaces[2].data(), size, b.cols);

  const auto settle = [&](Index j, bool is_latest, const ResidualNorms& best) {
    std::copy_n((is_latest ? latest : before).column(j), size, x.column(j));
    norms[j] = best;
  };
  for (Convergence<T> convergence(b.cols, target);; std::swap(latest, before)) {
    const bool is_first = convergence.steps() == 0;
    const runtime::Acquired<T> found = sweep(is_first ? b : View<const T>(r), false);
    for (Index j = 0; j < b.cols; ++j) {
      for_each_index(rt_, size, [&, step = found.data() + Offset{j} * size](Index i) {
        latest(i, j) = is_first ? step[i] : before(i, j) + step[i];
      });
    }
    const auto reached = matrix_.side(transposed_).residuals(b, latest, is_first ? View<T>() : before, r);
    if (!convergence.wants_a_step(reached, settle)) return convergence.steps();
  }
}

#define SLUICE_INSTANTIATE(T) template class RankSystem<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::distributed
