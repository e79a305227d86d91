// The solves with a large front. On one rank they go strip by strip: a strip is the part of a tile that holds factors.
#include <algorithm>

#include "solve/triangular.hpp"

namespace sluice {
namespace {

using kernels::Triangle;

/// One triangle's work with the columns `a` of a front, which hold the pivots from row `first` on. `work` has their
/// rows.
template <class T>
void solve_pivot_strip(TileKernels<T>& kernels, Triangle triangle, Symmetry symmetry, View<const T> a, Index first,
                       View<T> work, T* mailbox) {
  const Index end = first + a.cols;
  const bool lower = is_lower(triangle);
  const bool transposed = is_transposed(triangle);
  const View<const T> beside = lower ? a.row_range(end, a.rows) : a.row_range(0, first);
  const View<T> others = lower ? work.row_range(end, a.rows) : work.row_range(0, first);
  const View<T> own = work.row_range(first, end);
  if (transposed) kernels.subtract_transposed_product(beside, others, own);
  kernels.solve_triangle(triangle, a.row_range(first, end), own, mailbox);
  if (!transposed) kernels.subtract_product(beside, own, others);
  if (!transposed && symmetry != Symmetry::general) kernels.divide({a.row_range(first, end), symmetry}, own);
}

/// The same with the pivot rows `a` of the border columns from `first` on, which belong to an upper triangle.
template <class T>
void solve_border_strip(TileKernels<T>& kernels, Triangle triangle, View<const T> a, Index first, View<T> work) {
  const View<T> pivots = work.row_range(0, a.rows);
  const View<T> own = work.row_range(first, first + a.cols);
  is_transposed(triangle) ? kernels.subtract_transposed_product(a, pivots, own)
                          : kernels.subtract_product(a, own, pivots);
}

template <class T>
class LargeSolver final : public PartSolver<T> {
  using Base = PartSolver<T>;
  using Base::own_work, Base::part_, Base::task, Base::tree_, Base::view_;

 public:
  LargeSolver(const FactorView<T>& view, const WorkVectors<T>& work, Index p, SolveShared<T> solve_shared)
      : Base(view, work, p),
        front_(tree_.fronts[part_.begin]),
        shared_(part_.ranks() > 1),
        solve_shared_(std::move(solve_shared)) {}

  void forward(const Pass<T>& pass, const Submit& submit) const override {
    if (front_.order() == 0) return;
    if (tree_.is_open(part_.begin)) return submit(clear());
    const Pass<T> from_b = shared_ ? Pass<T>{pass.triangle, pass.maps, {}, {}, {}} : pass;
    Task load = task(
        "load",
        {write(own_work()), read(from_b.vectors.data), read(pass.maps), read(from_b.order), read(from_b.exponents)},
        runtime::Mode::read);
    submit(view_.devices.with_body(std::move(load), [this, from_b](TaskContext& c, TileKernels<T>& kernels) {
      const kernels::Numbering numbering =
          shared_ ? kernels::Numbering{} : from_b.numbering(c).from(front_.first_pivot);
      kernels.load_vectors(from_b.vectors.in(c), numbering, shared_ ? 0 : front_.pivots, children(from_b, c, none),
                           work(c));
    }));
    if (shared_) submit(move_own_rows(pass, runtime::Mode::read));
    solve(pass.triangle, submit);
  }

  void backward(const Pass<T>& pass, const Submit& submit) const override { solve(pass.triangle, submit); }

  void hand_down(const Pass<T>& pass, Index below, const Submit& submit) const override {
    if (front_.order() == 0) return;
    Task send = task("send", {read(own_work()), read(pass.maps), read_write(this->work_.of_part[below])});
    submit(view_.devices.with_body(std::move(send), [this, pass, below](TaskContext& c, TileKernels<T>& kernels) {
      kernels.send_vectors(work(c), children(pass, c, below));
    }));
  }

  void store(const Pass<T>& pass, runtime::Mode mode, const Submit& submit) const override {
    if (shared_) return submit(move_own_rows(pass, mode));
    Task all = task("store", {read(own_work()), {pass.vectors.data, mode}, read(pass.order), read(pass.exponents)});
    submit(view_.devices.with_body(std::move(all), [this, pass](TaskContext& c, TileKernels<T>& kernels) {
      kernels.store_vectors(work(c).row_range(0, front_.pivots), pass.numbering(c).from(front_.first_pivot),
                            pass.vectors.in(c));
    }));
  }

 private:
  const LargeFront<T>& factors() const { return std::get<LargeFront<T>>(view_.factors[this->p_]); }
  View<T> work(const TaskContext& context) const { return this->work_of(part_.begin).in(context); }

  /// The unknowns of an open front are zero.
  Task clear() const {
    return view_.devices.with_body(task("clear", {write(own_work())}), [this](TaskContext& c, TileKernels<T>& kernels) {
      kernels.load_vectors({}, {}, 0, {}, work(c));
    });
  }

  /// The borders of the children in the part `below`, or of all that this rank holds for `none`.
  std::vector<kernels::ChildVectors<T>> children(const Pass<T>& pass, const TaskContext& c, Index below) const {
    std::vector<kernels::ChildVectors<T>> list;
    for (const Index input : part_.inputs) {
      const Crossing& crossing = view_.partition.crossings[input];
      const Front& child = tree_.fronts[crossing.front];
      if (below != none && crossing.from != below) continue;
      list.push_back(
          {this->work_of(crossing.front).in(c).row_range(child.pivots, child.order()), c[pass.maps] + child.first_map});
    }
    return list;
  }

  /// Only some pivots of a shared front have their rows of b, or of x, on this rank. This task adds those of b to the
  /// work vectors if `mode` reads, and otherwise copies those of x out.
  Task move_own_rows(const Pass<T>& pass, runtime::Mode mode) const {
    const bool loads = mode == runtime::Mode::read;
    Task move = task(loads ? "load" : "store", {loads ? read_write(own_work()) : read(own_work()),
                                                {pass.vectors.data, mode},
                                                read(pass.order),
                                                read(pass.exponents)});
    move.place = runtime::Place::cpu();
    move.cpu = [this, pass, loads](TaskContext& c) {
      const kernels::Numbering numbering = pass.numbering(c).from(front_.first_pivot);
      const View<T> inside = work(c);
      const View<T> outside = pass.vectors.in(c);
      for (Index i = 0; i < front_.pivots; ++i) {
        for (Index j = 0, row = numbering.order[i]; row != none && j < inside.cols; ++j) {
          loads ? inside(i, j) += numbering.convert(outside(row, j), row)
                : outside(row, j) = numbering.convert(inside(i, j), row);
        }
      }
    };
    return move;
  }

  /// A task for each strip, on the device that holds it; or one for all, if they fit on one GPU.
  void solve(Triangle triangle, const Submit& submit) const {
    if (front_.pivots == 0 || tree_.is_open(part_.begin)) return;
    if (shared_) return solve_shared_(factors(), triangle, tree_.symmetry, this->work_of(part_.begin));
    std::vector<Strip<T>> all = strips_of(view_, this->p_);
    if (fit_one_task(all)) return submit(on_all_strips(triangle, all));
    if (is_lower(triangle)) std::erase_if(all, [&](const Strip<T>& strip) { return strip.first_col >= front_.pivots; });
    if (!is_forward(triangle)) std::ranges::reverse(all);
    for (const Strip<T>& strip : all) submit(on_strip(triangle, strip));
  }

  bool fit_one_task(const std::vector<Strip<T>>& all) const {
    if (part_.gpu == none || this->work_.columns > GpuKernels<T>::few_vectors) return false;
    std::size_t bytes = 0;
    for (const Strip<T>& strip : all) bytes += strip.block.data.bytes();
    return count(all) <= GpuKernels<T>::most_strips && bytes <= view_.devices.runtime().gpu_memory(part_.gpu) / 8 &&
           std::ranges::all_of(all, [&](const Strip<T>& strip) { return strip.gpu == part_.gpu; });
  }

  Task on_all_strips(Triangle triangle, const std::vector<Strip<T>>& all) const {
    const Data<T> mailbox = view_.devices.create(kernels::mailbox_size(Offset{front_.pivots} * this->work_.columns));
    Task one = task("solve front", {read_write(own_work()), scratch(mailbox)});
    for (const Strip<T>& strip : all) one.data.push_back(read(strip.block.data));
    return view_.devices.with_gpu_body(std::move(one), [=, this](TaskContext& c, GpuKernels<T>& kernels) {
      std::vector<kernels::FactorStrip<T>> views;
      views.reserve(all.size());
      for (const Strip<T>& strip : all) views.push_back({strip.block.in(c), strip.first_col, strip.first_row});
      kernels.solve_front(triangle, tree_.symmetry, views, front_.pivots, work(c), c[mailbox]);
    });
  }

  Task on_strip(Triangle triangle, const Strip<T>& strip) const {
    const bool has_pivots = strip.first_col < front_.pivots;
    const Data<T> mailbox = view_.devices.create(
        has_pivots && strip.gpu != none ? kernels::mailbox_size(Offset{strip.block.cols} * this->work_.columns) : 0);
    Task one = task(has_pivots ? "solve strip" : "apply strip",
                    {read(strip.block.data), read_write(own_work()), scratch(mailbox)});
    one.place = place_of(strip.gpu);
    return view_.devices.with_body(std::move(one), [=, this](TaskContext& c, TileKernels<T>& kernels) {
      has_pivots ? solve_pivot_strip<T>(kernels, triangle, tree_.symmetry, strip.block.in(c),
                                        strip.first_col - strip.first_row,
                                        work(c).row_range(strip.first_row, front_.order()), c[mailbox])
                 : solve_border_strip<T>(kernels, triangle, strip.block.in(c), strip.first_col, work(c));
    });
  }

  const Front& front_;
  const bool shared_;
  const SolveShared<T> solve_shared_;
};

}  // namespace

template <class T>
std::vector<Strip<T>> strips_of(const FactorView<T>& view, Index part) {
  const auto& front = std::get<LargeFront<T>>(view.factors[part]);
  const Index pivots = front.layout.eliminated();
  std::vector<Strip<T>> all;
  for (Index t = 0; t < count(front.tiles); ++t) {
    const Tile<T>& tile = front.tiles[t];
    const Index* cols = front.cols().data() + tile.first_col;
    if (tile.eliminated > 0)
      all.push_back({tile.top.col_range(0, tile.eliminated), t, tile.gpu, cols[0], tile.first_row});
    if (tile.open_cols() == 0 || tile.top.empty() || front.layout.is_symmetric()) continue;
    all.push_back({tile.top.block(0, tile.eliminated, pivots, tile.open_cols()), t, tile.gpu, cols[tile.eliminated]});
  }
  std::stable_partition(all.begin(), all.end(), [&](const Strip<T>& strip) { return strip.first_col < pivots; });
  return all;
}

template <class T>
std::unique_ptr<PartSolver<T>> make_large_solver(const FactorView<T>& view, const WorkVectors<T>& work, Index part,
                                                 SolveShared<T> solve_shared) {
  return std::make_unique<LargeSolver<T>>(view, work, part, std::move(solve_shared));
}

#define SLUICE_INSTANTIATE(T)                                                                                   \
  template std::vector<Strip<T>> strips_of(const FactorView<T>&, Index);                                        \
  template std::unique_ptr<PartSolver<T>> make_large_solver(const FactorView<T>&, const WorkVectors<T>&, Index, \
                                                            SolveShared<T>);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
