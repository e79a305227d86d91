#include "solve/refinement.hpp"

namespace sluice {
namespace {

/// The columns that are being refined, side by side. At first they are all.
template <class T>
class Refinement {
 public:
  Refinement(const System<T>& system, Data<T> b, RefinementVectors<T> vectors)
      : system_(system), b_(std::move(b)), v_(std::move(vectors)), columns_(v_.columns()), group_(system.runtime()) {
    std::iota(columns_.begin(), columns_.end(), 0);
  }

  int run(double target, const Deliver<T>& deliver, const Preview<T>& preview) {
    Convergence<T> convergence(count(columns_), target);
    std::vector<ResidualNorms> norms(columns_.size());
    const auto settle = [&](Index j, bool latest, const ResidualNorms& best) {
      deliver(j, latest ? v_.x : v_.last_x, Offset{place_of_column(j)} * system_.order(), best);
    };
    system_.factors.solve(group_, b_, v_.x, v_.columns(), system_.transposed);
    for (;; submit_step()) {
      if (preview) preview(v_.x);
      submit_residual(convergence.steps() > 0 ? v_.last_x : Data<T>());
      if (system_.gpu != none) group_.prefetch(v_.norms, runtime::Place::cpu());
      group_.wait();
      for (Index k = 0; const ResidualNorms& latest : runtime::acquire(v_.norms)) norms[columns_[k++]] = latest;
      if (!convergence.wants_a_step(norms, settle)) return convergence.steps();
      if (4 * convergence.open().size() <= 3 * columns_.size()) narrow_to(convergence.open());
    }
  }

 private:
  Index place_of_column(Index j) const { return std::ranges::lower_bound(columns_, j) - columns_.begin(); }

  template <class Body>
  void submit(const char* name, std::vector<runtime::Access> data, Body body) {
    Task task{.name = name, .data = std::move(data), .place = place_of(system_.gpu)};
    group_.submit(system_.devices.with_body(std::move(task), std::move(body)));
  }

  /// Before the first step `last_x` is empty.
  void submit_residual(const Data<T>& last_x) {
    const StoredMatrix<T>& m = system_.matrix;
    submit("residual",
           {read(m.starts), read(m.cols), read(m.values), read(b_), read(v_.x), read(last_x), write(v_.residual),
            write(v_.norms)},
           [&m, b = b_, v = v_, last_x](TaskContext& c, TileKernels<T>& kernels) {
             kernels.residual({m.order(), m.pattern.entries(), c[m.starts], c[m.cols], c[m.values], c[v.x], c[b],
                               c[v.residual], c[last_x], v.columns()},
                              c[v.norms]);
           });
  }

  void submit_step() {
    std::swap(v_.x, v_.last_x);
    system_.factors.solve(group_, v_.residual, v_.correction, v_.columns(), system_.transposed);
    submit("correct", {read(v_.last_x), read(v_.correction), write(v_.x)},
           [v = v_](TaskContext& c, TileKernels<T>& kernels) {
             kernels.add(c[v.last_x], c[v.correction], c[v.x], static_cast<Offset>(v.x.size()));
           });
  }

  /// Goes on with copies of these columns alone.
  void narrow_to(const std::vector<Index>& open) {
    std::vector<Index> places;
    for (const Index j : open) places.push_back(place_of_column(j));
    const Data<Index> order = adopt(system_.runtime(), std::move(places));
    const auto gather = [&](const Data<T>& from, const Data<T>& to) {
      submit("gather columns", {read(from), read(order), write(to)},
             [=, n = system_.order(), all = count(columns_)](TaskContext& c, TileKernels<T>& kernels) {
               kernels.copy(packed(c[from], n, all), packed(c[to], n, count(order)), c[order]);
             });
      return to;
    };
    const RefinementVectors<T> wide = std::exchange(v_, {system_, count(open)});
    gather(wide.x, v_.x);
    gather(wide.residual, v_.residual);
    b_ = gather(b_, system_.devices.create(static_cast<Offset>(v_.x.size())));
    columns_ = open;
  }

  const System<T>& system_;
  Data<T> b_;
  RefinementVectors<T> v_;
  std::vector<Index> columns_;  ///< The number of each among the caller's, ascending.
  TaskGroup group_;
};

}  // namespace

template <class T>
RefinementVectors<T>::RefinementVectors(const System<T>& system, Index columns) {
  const Offset size = Offset{system.order()} * columns;
  for (Data<T>* vectors : {&x, &last_x, &residual, &correction}) *vectors = system.devices.create(size);
  norms = system.devices.template create<ResidualNorms>(columns);
}

template <class T>
int solve_and_refine(const System<T>& system, const Data<T>& b, const RefinementVectors<T>& vectors, double target,
                     const Deliver<T>& deliver, const Preview<T>& preview) {
  return Refinement<T>(system, b, vectors).run(target, deliver, preview);
}

#define SLUICE_INSTANTIATE(T)                                                                          \
  template struct RefinementVectors<T>;                                                                \
  template int solve_and_refine(const System<T>&, const Data<T>&, const RefinementVectors<T>&, double, \
                                const Deliver<T>&, const Preview<T>&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
