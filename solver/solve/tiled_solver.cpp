#include <algorithm>

#include "solve/triangular.hpp"

namespace sluice {
namespace {

using kernels::Triangle;

/// One triangle's work with the columns `a` of a front, which hold the pivots from `first` on.
template <class T>
void solve_pivot_strip(TileKernels<T>& kernels, Triangle triangle, View<const T> a, Index first, View<T> work,
                       T* mailbox) {
  const Index end = first + a.cols;
  const bool lower = is_lower(triangle);
  const bool transposed = is_transposed(triangle);
  const View<const T> beside = lower ? a.row_range(end, a.rows) : a.row_range(0, first);
  const View<T> others = lower ? work.row_range(end, a.rows) : work.row_range(0, first);
  const View<T> own = work.row_range(first, end);
  if (transposed) kernels.subtract_transposed_product(beside, others, own);
  kernels.solve_triangle(triangle, a.row_range(first, end), own, mailbox);
  if (!transposed) kernels.subtract_product(beside, own, others);
}

/// The same with the rows of U in the border columns from `first` on.
template <class T>
void solve_border_strip(TileKernels<T>& kernels, Triangle triangle, View<const T> a, Index first, View<T> work) {
  const View<T> pivots = work.row_range(0, a.rows);
  const View<T> own = work.row_range(first, first + a.cols);
  triangle == Triangle::upper ? kernels.subtract_product(a, own, pivots)
                              : kernels.subtract_transposed_product(a, pivots, own);
}

/// A task for each strip, on the device that holds it; or one for all, if they fit on one GPU.
template <class T>
class TiledSolver final : public PartSolver<T> {
  using Base = PartSolver<T>;
  using Base::devices, Base::own_work, Base::part_, Base::task, Base::tree_;
  using typename Base::Submit;

 public:
  using Base::Base;

  void forward(const Pass<T>& pass, const Submit& submit) const override {
    Task load = task(
        "load", {write(own_work()), read(pass.vectors.data), read(pass.maps), read(pass.order), read(pass.exponents)},
        runtime::Mode::read);
    submit(devices.with_body(std::move(load), [this, pass](TaskContext& c, TileKernels<T>& kernels) {
      kernels.load_vectors(pass.vectors.in(c), pass.numbering(c).from(front().first_pivot), front().pivots,
                           children(pass, c, none), work(c));
    }));
    if (fits_one_task()) return submit(on_all_strips(pass.triangle));
    for (const Strip<T>& strip : strips().pivot_strips) submit(on_pivot_strip(pass.triangle, strip));
    if (pass.triangle == Triangle::lower) return;
    for (const Strip<T>& strip : strips().border_strips) submit(on_border_strip(pass.triangle, strip));
  }

  void backward(const Pass<T>& pass, const Submit& submit) const override {
    if (fits_one_task()) return submit(on_all_strips(pass.triangle));
    if (pass.triangle == Triangle::upper) {
      for (const Strip<T>& strip : strips().border_strips) submit(on_border_strip(pass.triangle, strip));
    }
    const std::vector<Strip<T>>& pivot_strips = strips().pivot_strips;
    for (Index s = count(pivot_strips) - 1; s >= 0; --s) submit(on_pivot_strip(pass.triangle, pivot_strips[s]));
  }

  void hand_down(const Pass<T>& pass, Index below, const Submit& submit) const override {
    Task send = task("send", {read(own_work()), read(pass.maps), read_write(this->work_.of_part[below])});
    submit(devices.with_body(std::move(send), [this, pass, below](TaskContext& c, TileKernels<T>& kernels) {
      kernels.send_vectors(work(c), children(pass, c, below));
    }));
  }

  void store(const Pass<T>& pass, runtime::Mode mode, const Submit& submit) const override {
    Task all = task("store", {read(own_work()), {pass.vectors.data, mode}, read(pass.order), read(pass.exponents)});
    submit(devices.with_body(std::move(all), [this, pass](TaskContext& c, TileKernels<T>& kernels) {
      kernels.store_vectors(work(c).row_range(0, front().pivots), pass.numbering(c).from(front().first_pivot),
                            pass.vectors.in(c));
    }));
  }

  void copy_pivots(const Data<T>& pivots, const Submit& submit) const override {
    for (const Strip<T>& strip : strips().pivot_strips) {
      Task one = task("copy pivots", {read(strip.block.data), read_write(pivots)});
      one.place = place_of(strip.gpu);
      submit(devices.with_body(std::move(one), [this, strip, pivots](TaskContext& c, TileKernels<T>& kernels) {
        const View<T> a = strip.block.in(c);
        const View<T> diagonal{&a(strip.first_col, 0), 1, a.cols, a.stride + 1};
        kernels.copy(diagonal, packed(c[pivots] + front().first_pivot + strip.first_col, 1, a.cols), nullptr);
      }));
    }
  }

 private:
  const Front& front() const { return tree_.fronts[part_.begin]; }
  const TiledFactors<T>& strips() const { return std::get<TiledFactors<T>>(this->factors[this->p_]); }
  View<T> work(const TaskContext& context) const { return this->work_of(part_.begin).in(context); }

  /// Those in the part `below`, or all for `none`.
  std::vector<kernels::ChildVectors<T>> children(const Pass<T>& pass, const TaskContext& context, Index below) const {
    std::vector<kernels::ChildVectors<T>> list;
    for (const Index child : tree_.children_of(part_.begin)) {
      if (below == none || this->partition.part_of[child] == below)
        list.push_back(this->vectors_of(child, pass, context));
    }
    return list;
  }

  std::vector<Strip<T>> all_strips() const {
    std::vector<Strip<T>> all = strips().pivot_strips;
    all.insert(all.end(), strips().border_strips.begin(), strips().border_strips.end());
    return all;
  }

  bool fits_one_task() const {
    if (part_.gpu == none || this->work_.columns > GpuKernels<T>::few_vectors || front().pivots == 0) return false;
    const std::vector<Strip<T>> all = all_strips();
    std::size_t bytes = 0;
    for (const Strip<T>& strip : all) bytes += strip.block.data.bytes();
    return count(all) <= GpuKernels<T>::most_strips && bytes <= devices.runtime().gpu_memory(part_.gpu) / 8 &&
           std::all_of(all.begin(), all.end(), [&](const Strip<T>& strip) { return strip.gpu == part_.gpu; });
  }

  Task on_all_strips(Triangle triangle) const {
    const Data<T> mailbox = devices.create(Offset{front().pivots} * this->work_.columns);
    const std::vector<Strip<T>> all = all_strips();
    Task one = task("solve front", {read_write(own_work()), scratch(mailbox)});
    for (const Strip<T>& strip : all) one.data.push_back(read(strip.block.data));
    return devices.with_gpu_body(std::move(one), [=, this](TaskContext& c, GpuKernels<T>& kernels) {
      std::vector<kernels::FactorStrip<T>> views;
      views.reserve(all.size());
      for (const Strip<T>& strip : all) views.push_back({strip.block.in(c), strip.first_col});
      kernels.solve_front(triangle, views, front().pivots, work(c), c[mailbox]);
    });
  }

  Task on_pivot_strip(Triangle triangle, const Strip<T>& strip) const {
    const Data<T> mailbox = devices.create(strip.gpu == none ? 0 : Offset{strip.block.cols} * this->work_.columns);
    Task one = task("solve strip", {read(strip.block.data), read_write(own_work()), scratch(mailbox)});
    one.place = place_of(strip.gpu);
    return devices.with_body(std::move(one), [=, this](TaskContext& c, TileKernels<T>& kernels) {
      solve_pivot_strip<T>(kernels, triangle, strip.block.in(c), strip.first_col, work(c), c[mailbox]);
    });
  }

  Task on_border_strip(Triangle triangle, const Strip<T>& strip) const {
    Task one = task("apply strip", {read(strip.block.data), read_write(own_work())});
    one.place = place_of(strip.gpu);
    return devices.with_body(std::move(one), [=, this](TaskContext& c, TileKernels<T>& kernels) {
      solve_border_strip<T>(kernels, triangle, strip.block.in(c), strip.first_col, work(c));
    });
  }
};

}  // namespace

template <class T>
std::unique_ptr<PartSolver<T>> make_tiled_solver(const SolveInputs<T>& inputs, const WorkVectors<T>& work, Index part) {
  return std::make_unique<TiledSolver<T>>(inputs, work, part);
}

#define SLUICE_INSTANTIATE(T) \
  template std::unique_ptr<PartSolver<T>> make_tiled_solver(const SolveInputs<T>&, const WorkVectors<T>&, Index);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
