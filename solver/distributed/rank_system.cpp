#include "distributed/rank_system.hpp"

#include "core/loops.hpp"
#include "distributed/collectives.hpp"
#include "distributed/rows.hpp"
#include "solve/convergence.hpp"

namespace sluice::distributed {

template <class T>
RankSystem<T>::RankSystem(runtime::Communicator& comm, Grid grid, Equations equations, Sweeps sweeps)
    : comm_(comm), grid_(grid), equations_(std::move(equations)), sweeps_(std::move(sweeps)) {
  auto ghost = equations_.ghosts.begin();
  for (const int to : grid.ranks()) {
    std::vector<Index> wanted;
    for (; ghost != equations_.ghosts.end() && ghost->rank == to; ++ghost) wanted.push_back(ghost->index);
    comm.post(std::move(wanted), to);
  }
  for (const int from : grid.ranks()) {
    if (std::vector<Index> cols = comm.take<Index>(from); !cols.empty()) readers_.push_back({from, std::move(cols)});
  }
}

template <class T>
void RankSystem<T>::apply_inverse(View<const T> b, View<T> x) {
  const Data<T> given = comm_.runtime().template create<T>(Offset{b.rows} * b.cols);
  std::copy_n(b.data, given.size(), runtime::acquire(given, runtime::Mode::write).data());
  copy_rows(runtime::acquire(sweeps_(given, b.cols, false)).data(), x.row_range(0, size()));
}

template <class T>
void RankSystem<T>::fill_ghosts(View<T> x) {
  for (const Reader& reader : readers_) comm_.post(rows_of(x, reader.cols), reader.rank);
  for (Index first = 0; first < count(equations_.ghosts);) {
    const std::vector<T> values = comm_.template take<T>(equations_.ghosts[first].rank);
    const auto rows = static_cast<Index>(values.size() / x.cols);
    for (Index j = 0; j < x.cols; ++j) std::copy_n(&values[Offset{j} * rows], rows, &x(size() + first, j));
    first += rows;
  }
}

template <class T>
std::vector<ResidualNorms> RankSystem<T>::residual(const T* values, View<const T> b, View<T> x, View<const T> last_x,
                                                   View<T> r) {
  fill_ghosts(x);
  const SparseRows& rows = equations_.pattern;
  std::vector<ResidualNorms> norms(x.cols);
  for (Index j = 0; j < x.cols; ++j) {
    norms[j] = host_residual<T>(comm_.runtime(), {size(), rows.entries(), rows.starts.data(), rows.cols.data(), values,
                                                  x.column(j), b.column(j), r.column(j), last_x.column(j)});
  }
  return reduce_for_all(comm_, grid_, std::move(norms), joined);
}

template <class T>
Refined RankSystem<T>::refine(const Data<T>& values, const Data<T>& b, const Data<T>& x, Index columns, double target) {
  runtime::Runtime& rt = comm_.runtime();
  const auto work_space = [&](Index rows) {
    return runtime::acquire(rt.create<T>(Offset{rows} * columns), runtime::Mode::write);
  };
  const runtime::Acquired<T> given = comm_.await(b);
  const runtime::Acquired<T> best = runtime::acquire(x, runtime::Mode::write);
  const std::array spaces = {work_space(size_with_ghosts()), work_space(size_with_ghosts()), work_space(size())};
  const View<T> sides = packed(given.data(), size(), columns);
  View<T> latest = packed(spaces[0].data(), size_with_ghosts(), columns);
  View<T> before = packed(spaces[1].data(), size_with_ghosts(), columns);
  const View<T> r = packed(spaces[2].data(), size(), columns);

  Refined refined{std::vector<ResidualNorms>(columns)};
  const auto settle = [&](Index j, bool is_latest, const ResidualNorms& norms) {
    std::copy_n((is_latest ? latest : before).column(j), size(), best.data() + Offset{j} * size());
    refined.norms[j] = norms;
  };
  Convergence<T> convergence(columns, target);
  const auto judge = [&](View<const T> last_x) {
    return residual(runtime::acquire(values).data(), sides, latest, last_x, r);
  };
  apply_inverse(sides, latest);
  while (convergence.wants_a_step(judge(convergence.steps() == 0 ? latest : before), settle)) {
    std::swap(latest, before);
    apply_inverse(r, latest);
    for (Index j = 0; j < columns; ++j) for_each_index(rt, size(), [&](Index i) { latest(i, j) += before(i, j); });
  }
  refined.steps = convergence.steps();
  return refined;
}

#define SLUICE_INSTANTIATE(T) template class RankSystem<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::distributed
