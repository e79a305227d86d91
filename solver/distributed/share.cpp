// A rank factors its own subtrees, and then its shared fronts in order. Since the ranks of a front are among those of
// its parent, a solve sends nothing between fronts: partial sums go up, and the solution comes down, within each rank.
#include "distributed/share.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

#include "distributed/rank_system.hpp"
#include "distributed/rows.hpp"
#include "distributed/subtrees.hpp"
#include "factor/determinant.hpp"
#include "factor/settle.hpp"

namespace sluice::distributed {
namespace {

using kernels::Triangle;

/// A column that a child of a shared front has delayed.
struct Delay {
  Index child;
  Index name;
};

/// For rows and for columns: positions in some front.
struct Positions {
  std::vector<Index> rows;
  std::vector<Index> cols;

  const std::vector<Index>& of(bool take_cols) const { return take_cols ? cols : rows; }
};

template <class Arrays>
Arrays receive_arrays(runtime::Communicator& comm) {
  Arrays arrays;
  arrays.for_each_array([&]<class U>(Array<U>& array) {
    const runtime::Acquired<U> values = comm.await(comm.receive<U>(leader));
    array.assign(values.begin(), values.end());
  });
  return arrays;
}

template <class T>
class RankShare final : public Share {
  struct Factored {
    SharedFactors<T> factors;
    Leftover<T> leftover;
    Positions final;                   ///< See `Layout::final_rows`.
    std::vector<Index> delayed_names;  ///< On the first rank of its grid.

    Index schur_order() const { return factors.layout.order() - factors.layout.eliminated(); }
    std::span<const Index> schur(bool cols) const { return std::span(final.of(cols)).last(schur_order()); }
  };

 public:
  RankShare(runtime::Communicator& comm, Devices<T>& devices, const Command& command)
      : comm_(comm),
        plan_(receive_arrays<Assignment>(comm)),
        site_{comm, devices, command.on_gpu && comm.runtime().gpus() > 0 ? 0 : none},
        own_unknowns_(count(plan_.tree.row_order)),
        values_(comm.runtime().create<T>(comm.take<Offset>(leader).front(), {.pinned = site_.gpu != none})),
        system_(comm, {0, 1, command.ranks}, receive_arrays<Equations>(comm), own_unknowns_,
                std::bind_front(&RankShare::sweep, this)),
        maps_(plan_.links.size()) {
    for (const Front& front : plan_.tree.fronts) planned_flops_ += factor_flops(front.pivots, front.border);
    Offset kept = 0;
    Offset open = 0;
    for (const SharedFront& front : plan_.fronts) {
      const int ranks = front.sharing.grid.size();
      planned_flops_ += factor_flops(front.pivots, front.border) / ranks;
      kept += factor_entries(front.pivots, front.border) / ranks;
      open = std::max(open, square(front.border) / ranks);
    }
    std::vector<Offset> bytes = {0, 0};
    bytes[site_.gpu == none ? 0 : 1] = (kept + open) * Offset{sizeof(T)};
    if (own_unknowns_ > 0) {
      runtime::Runtime& rt = comm.runtime();
      Target target{.threads = rt.workers(), .block_size = command.block_size, .open_roots = true};
      if (site_.gpu != none) target.gpus = 1, target.gpu_entries = static_cast<Offset>(rt.gpu_memory(0) / sizeof(T));
      subtrees_ = std::make_unique<Subtrees<T>>(site_, std::move(plan_.tree), plan_.names, target);
      bytes[0] += subtrees_->peak_host_bytes();
      bytes[1] += subtrees_->peak_device_bytes();
    }
    comm.post(std::move(bytes), leader);
  }

  void perform(const Command& command, const ProgressReport& report) override {
    if (command.kind == Command::Kind::factor) factor(command, report);
    if (command.kind == Command::Kind::solve) solve(command);
    if (command.kind == Command::Kind::refine) refine(command);
    if (command.kind == Command::Kind::determinant) determinant();
  }

  double flops() const override { return flops_; }

 private:
  std::span<const Link> links_of(const SharedFront& front) const {
    return std::span(plan_.links).subspan(front.first_link, front.links);
  }
  Positions& map_of(const Link& link) { return maps_[&link - plan_.links.data()]; }

  void factor(const Command& command, const ProgressReport& report) {
    fronts_.clear();
    comm_.receive(values_, leader);
    comm_.wait();
    const std::function<bool(const Progress&)> poll = [&](const Progress& progress) {
      comm_.poll();
      if (report) report(std::min(progress.flops_done / std::max(planned_flops_, 1.0), 1.0));
      return true;
    };
    FactorCounts counts;
    if (subtrees_) {
      counts = subtrees_->factor(
          values_, {command.threshold, command.reuse_pivots, command.index_base, poll, {}, command.most_added_flops});
    }
    double added_flops = 0;
    for (const SharedFront& front : plan_.fronts) {
      const std::vector<Delay> delays = gather_delays(front);
      added_flops += flops_added_by_delays(front.pivots, front.border, count(delays)) / front.sharing.grid.size();
      if (added_flops > command.most_added_flops) throw Overgrown();
      const Factored& done = fronts_.emplace_back(factor_front(front, delays, command, [&](double flops) {
        counts.flops += flops;
        if (report) poll({counts.flops, 0});
      }));
      counts.entries += entries_of(done.factors);
      counts.delayed_pivots += count(done.delayed_names);
    }
    comm_.wait();
    counts.gpu_flops = site_.gpu == none ? 0 : counts.flops;
    flops_ = counts.flops;
    comm_.post(std::vector{counts}, leader);
  }

  /// Tells the grid what the children have delayed, and returns all of it in the order in which it joins the front.
  std::vector<Delay> gather_delays(const SharedFront& front) {
    std::vector<Delay> own;
    for (const Link& link : links_of(front)) {
      for (const Index name : link.shared ? fronts_[link.index].delayed_names : subtrees_->delayed_names(link.index)) {
        own.push_back({link.name, name});
      }
    }
    const std::vector<int> ranks = front.sharing.grid.ranks();
    for (const int to : ranks) comm_.post(own, to);
    std::vector<Delay> all;
    for (const int from : ranks) std::ranges::copy(comm_.take<Delay>(from), std::back_inserter(all));
    std::ranges::stable_sort(all, {}, &Delay::child);
    return all;
  }

  /// Makes the child's map, and turns the rows and columns of its leftover into positions in the parent.
  Leftover<T> take_leftover(const Link& link, std::span<const Delay> delays, kernels::Growth growth) {
    const std::span<const Delay> own(std::ranges::lower_bound(delays, link.name, {}, &Delay::child),
                                     std::ranges::upper_bound(delays, link.name, {}, &Delay::child));
    Leftover<T> leftover =
        link.shared ? std::exchange(fronts_[link.index].leftover, {}) : subtrees_->take_leftover(link.index);
    const auto lead_up = [&](const Array<Index>& planned, std::vector<Index>& map, std::vector<Index>& held) {
      map.resize(own.size());
      std::iota(map.begin(), map.end(), growth.own + static_cast<Index>(own.begin() - delays.begin()));
      for (const Index position : std::span(planned).subspan(link.first_map, link.border))
        map.push_back(growth(position));
      for (Index& index : held) index = map[index];
    };
    lead_up(plan_.row_maps, map_of(link).rows, leftover.rows);
    lead_up(plan_.col_maps, map_of(link).cols, leftover.cols);
    return leftover;
  }

  Factored factor_front(const SharedFront& front, std::span<const Delay> delays, const Command& command,
                        const std::function<void(double)>& after_panel) {
    const kernels::Growth growth{front.pivots, count(delays)};
    std::vector<Leftover<T>> leftovers;
    for (const Link& link : links_of(front)) leftovers.push_back(take_leftover(link, delays, growth));
    SharedFactors<T> factors = assemble_shared<T>(
        site_, front.sharing, Layout(front.sharing, growth.own + growth.delayed, front.border), values_,
        std::span(plan_.entries).subspan(front.first_entry, front.entries), growth, std::move(leftovers));
    Leftover<T> leftover = factor_shared(site_, factors, static_cast<Real<T>>(command.threshold), after_panel);

    const Layout& layout = factors.layout;
    Positions final{layout.final_rows(), layout.final_cols()};
    std::vector<Index> names;
    for (Index k = layout.eliminated(); k < layout.pivots() && front.first_unknown != none; ++k) {
      const Index position = final.cols[k];
      names.push_back(position < growth.own ? plan_.names[front.first_unknown + position]
                                            : delays[position - growth.own].name);
    }
    if (front.is_root && !names.empty()) throw no_pivot_in(names.front(), command.index_base);
    return {std::move(factors), std::move(leftover), std::move(final), std::move(names)};
  }

  static Offset entries_of(const SharedFactors<T>& factors) {
    const Offset done = factors.layout.done_rows(factors.row);
    Offset entries = 0;
    for (const SharedTile<T>& tile : factors.tiles)
      entries += Offset{tile.top.rows} * tile.eliminated + done * tile.open_cols();
    return entries;
  }

  void solve(const Command& command) {
    comm_.send(system_.apply_inverse(comm_.receive<T>(leader), command.columns, command.transposed), leader);
  }

  void refine(const Command& command) {
    const Data<T> b = comm_.receive<T>(leader);
    const Data<T> x = comm_.runtime().create<T>(b.size());
    Refined refined = system_.refine(values_, b, x, command.columns, command.target);
    comm_.send(x, leader);
    if (comm_.rank() != leader) return;
    comm_.post(std::move(refined.norms), leader);
    comm_.post(std::vector{refined.steps}, leader);
  }

  Data<T> sweep(const Data<T>& b, Index columns, bool transposed) {
    Data<T> x = comm_.runtime().create<T>(b.size());
    comm_.wait();
    const auto rows_for = [&](const SharedFront& front, T* vectors) {
      const View<T> others =
          packed(vectors + Offset{own_unknowns_} * columns, count(plan_.names) - own_unknowns_, columns);
      const bool has_rows = front.first_unknown != none && front.pivots > 0;
      return has_rows ? others.block(front.first_unknown - own_unknowns_, 0, front.pivots, columns) : View<T>();
    };
    const auto copy = [](View<T> from, View<T> to, View<T> shape) {
      for (Index j = 0; j < shape.cols; ++j) std::copy_n(from.column(j), shape.rows, to.column(j));
    };
    std::vector<std::vector<T>> storage(fronts_.size());
    const auto vectors = [&](Index f, Index which) {
      const Index order = fronts_[f].factors.layout.order();
      storage[f].resize(Offset{order} * columns * 2);
      return packed(storage[f].data() + Offset{order} * columns * which, order, columns);
    };
    const auto sums = [&](Index f) { return vectors(f, 0); };
    const auto known = [&](Index f) { return vectors(f, 1); };

    if (subtrees_) subtrees_->forward(b, columns, transposed);
    const runtime::Acquired<T> given = runtime::acquire(b);
    for (Index f = 0; f < count(fronts_); ++f) {
      const View<T> own = rows_for(plan_.fronts[f], given.data());
      copy(own, sums(f), own);
      for (const Link& link : links_of(plan_.fronts[f])) {
        const std::vector<Index>& map = map_of(link).of(transposed);
        const std::vector<T> border = link.shared ? rows_of(sums(link.index), fronts_[link.index].schur(transposed))
                                                  : rows_of(subtrees_->border(link.index));
        add_to_rows(sums(f), map, border.data());
      }
      solve_shared(site_, fronts_[f].factors, transposed ? Triangle::upper_transposed : Triangle::lower, sums(f),
                   known(f));
    }
    for (Index f = count(fronts_) - 1; f >= 0; --f) {
      solve_shared(site_, fronts_[f].factors, transposed ? Triangle::lower_transposed : Triangle::upper, sums(f),
                   known(f));
      for (const Link& link : links_of(plan_.fronts[f])) {
        std::vector<T> border = rows_of(known(f), map_of(link).of(!transposed));
        if (link.shared) {
          set_rows(known(link.index), fronts_[link.index].schur(!transposed), border.data());
        } else {
          const View<T> to = subtrees_->border(link.index);
          copy(packed(border.data(), to.rows, columns), to, to);
        }
      }
    }
    comm_.wait();
    if (subtrees_) subtrees_->backward(x, transposed);
    const runtime::Acquired<T> found =
        runtime::acquire(x, subtrees_ ? runtime::Mode::read_write : runtime::Mode::write);
    for (Index f = 0; f < count(fronts_); ++f) {
      const View<T> own = rows_for(plan_.fronts[f], found.data());
      copy(known(f), own, own);
    }
    return x;
  }

  /// Delayed rows and columns go to their parents in pairs, so the signs of the fronts' own permutations are all.
  void determinant() {
    std::vector<Determinant<T>> parts;
    if (subtrees_) parts.push_back(subtrees_->determinant());
    for (Index f = 0; f < count(fronts_); ++f) {
      const Positions uncounted;
      const Positions& order = plan_.fronts[f].first_unknown != none ? fronts_[f].final : uncounted;
      parts.push_back(determinant_of<T>(pivots_of(site_, fronts_[f].factors), order.rows, order.cols, {}));
    }
    comm_.post(std::move(parts), leader);
  }

  runtime::Communicator& comm_;
  Assignment plan_;
  const Site<T> site_;
  const Index own_unknowns_;
  const Data<T> values_;
  RankSystem<T> system_;
  double planned_flops_ = 0;
  std::unique_ptr<Subtrees<T>> subtrees_;  ///< Null if the rank has none.
  std::vector<Factored> fronts_;
  std::vector<Positions> maps_;  ///< For each link, where the child's Schur complement goes.
  double flops_ = 0;
};

}  // namespace

template <class T>
std::unique_ptr<Share> make_share(runtime::Communicator& comm, Devices<T>& devices, const Command& command) {
  return std::make_unique<RankShare<T>>(comm, devices, command);
}

#define SLUICE_INSTANTIATE(T) \
  template std::unique_ptr<Share> make_share(runtime::Communicator&, Devices<T>&, const Command&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::distributed
