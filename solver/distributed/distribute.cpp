// The leader's end of a distributed factorization: it hands out values and right-hand sides, and collects the results.
#include "distributed/distribute.hpp"

#include "core/loops.hpp"
#include "distributed/equations.hpp"
#include "distributed/gather.hpp"
#include "distributed/team.hpp"
#include "factor/determinant.hpp"
#include "solve/multifrontal.hpp"

namespace sluice::distributed {
namespace {

template <class T>
class Distributed final : public Factorization<T> {
  using Kind = Command::Kind;

  /// Makes the ranks drop their factors, also when the constructor throws.
  struct Lease {
    Team& team;
    int number = team.enlist();
    ~Lease() { team.retire(number); }
  };

 public:
  Distributed(Team& team, const SparseRows& pattern, const AssemblyTree& tree, const Scaling& scaling,
              const Cluster& cluster)
      : team_(team),
        comm_(team.comm()),
        lease_{team},
        ranks_(cluster.ranks),
        symmetry_(tree.symmetry),
        scaling_(scaling) {
    for (const Front& front : tree.fronts) planned_flops_ += sizes_of(tree).flops(front.pivots, front.border);
    const Mapping mapping = map_tree(tree, cluster);
    Assigner assigner(tree, mapping, ranks_);
    EquationCutter cutter(comm_.runtime(), pattern, scaling, tree, mapping, ranks_);
    Command create = command(Kind::create);
    create.scalar = scalar_number<T>;
    create.on_gpu = cluster.machine.gpu;
    create.block_size = cluster.block_size;
    create.forced_order = cluster.forced_order;
    create.symmetry = tree.symmetry;
    const auto assign = [&] {
      for (int rank = 0; rank < ranks_; ++rank) {
        const auto post = [&]<class U>(Array<U>& array) {
          comm_.post(std::vector<U>(array.begin(), array.end()), rank);
        };
        Assignment assignment = assigner.of(rank);
        Equations equations = cutter.cut(rank, assignment);
        assignment.for_each_array(post);
        keys_.push_back(std::move(assignment.keys));
        comm_.post(std::vector{cutter.portion(rank).values()}, rank);
        equations.for_each_array(post);
        append(rows_, cutter.portion(rank).rows);
        append(cols_, cutter.portion(rank).cols);
        comm_.poll();
      }
      portions_ = std::move(cutter).portions();
    };
    team_.command(create, assign, [&] {
      for (int rank = 0; rank < ranks_; ++rank) {
        const Footprint bytes = comm_.take<Footprint>(rank).front();
        host_bytes_ = std::max(host_bytes_, bytes.host);
        device_bytes_ = std::max(device_bytes_, bytes.device);
      }
    });
  }

  FactorCounts factor(const Data<T>& values, const FactorRequest& request) override {
    Command factor = command(Kind::factor);
    factor.threshold = request.threshold;
    factor.harmless = request.harmless;
    factor.reuse_pivots = request.reuse_pivots;
    factor.index_base = request.index_base;
    factor.most_added_flops = request.most_added_flops / ranks_;
    const runtime::Acquired<T> all = runtime::acquire(values);
    const auto hand_out_values = [&] {
      send_to_all(std::mem_fn(&Portion::values), [&](const Portion& portion, T* own) {
        const Array<Offset>& starts = portion.run_starts;
        for_each_row(comm_.runtime(), starts, [&](Index k) {
          std::copy_n(all.data() + portion.run_sources[k], starts[k + 1] - starts[k], own + starts[k]);
        });
      });
    };
    FactorCounts total;
    const auto add_up = [&] {
      for (int rank = 0; rank < ranks_; ++rank) total += comm_.take<FactorCounts>(rank).front();
    };
    const ProgressReport report = [&](double fraction) {
      if (!request.progress({fraction * planned_flops_, planned_flops_}))
        throw runtime::Cancelled("the caller cancelled");
    };
    if (request.progress) report(0);
    team_.command(factor, hand_out_values, add_up, request.progress ? report : ProgressReport());
    return total;
  }

  /// Submits no tasks: x is there when it returns.
  void solve(TaskGroup& /*group*/, const Data<T>& b, const Data<T>& x, Index columns, bool transposed) override {
    Command solve = command(Kind::solve);
    solve.columns = columns;
    solve.transposed = transposed;
    team_.command(
        solve, [&] { hand_out(b, solve); }, [&] { collect(x, solve); });
  }

  std::optional<Refined> refine_on_ranks(const Data<T>& b, const Data<T>& x, Index columns, double target) override {
    Command refine = command(Kind::refine);
    refine.columns = columns;
    refine.target = target;
    Refined refined;
    team_.command(
        refine, [&] { hand_out(b, refine); },
        [&] {
          collect(x, refine);
          refined = {comm_.take<kernels::ResidualNorms>(leader), comm_.take<int>(leader).front()};
        });
    return refined;
  }

  Determinant<T> determinant() override {
    std::vector<T> phases;
    double log_magnitude = 0;
    team_.command(command(Kind::determinant), {}, [&] {
      for (int rank = 0; rank < ranks_; ++rank) {
        const Determinant<T> own = comm_.take<Determinant<T>>(rank).front();
        phases.push_back(own.phase);
        log_magnitude += own.log_magnitude;
      }
    });
    Determinant<T> whole = determinant_of<T>(phases, rows_, cols_, {});
    whole.log_magnitude += log_magnitude;
    return whole;
  }

  PivotSigns signs() override {
    PivotSigns all;
    team_.command(command(Kind::signs), {}, [&] {
      for (int rank = 0; rank < ranks_; ++rank) all += comm_.take<PivotSigns>(rank).front();
    });
    return all;
  }

  SharedSupernodes<T> supernodes(Wanted wanted) override {
    Command gather = command(Kind::supernodes);
    gather.wanted = wanted;
    SharedSupernodes<T> all;
    team_.command(gather, {}, [&] {
      all = receive_factors<T>(comm_, {portions_, keys_, symmetry_, scaling_}, wanted);
    });
    return all;
  }

  /// Of the rank that needs most.
  Offset peak_host_bytes() const override { return host_bytes_; }
  Offset peak_device_bytes() const override { return device_bytes_; }

 private:
  Command command(Kind kind) const { return {.kind = kind, .ranks = ranks_, .factors = lease_.number}; }

  /// The leader's own message comes last, so that the others can start.
  template <class Size, class Fill>
  void send_to_all(Size size, Fill fill) {
    for (int rank = ranks_ - 1; rank >= 0; --rank) {
      const Data<T> own = comm_.runtime().create<T>(size(portions_[rank]));
      fill(portions_[rank], runtime::acquire(own, runtime::Mode::write).data());
      comm_.send(own, rank);
      comm_.poll();
    }
  }

  /// Calls `move(whole, own)` with the two places of each element of a rank's vectors.
  template <class Move>
  void for_each_element(const Array<Index>& indices, Index columns, Move move) const {
    for (Offset j = 0; j < columns; ++j) {
      for_each_index(
          comm_.runtime(), count(indices),
          [&, whole = j * count(rows_), own = j * count(indices)](Offset k) { move(whole + indices[k], own + k); });
    }
  }

  void hand_out(const Data<T>& b, const Command& solve) {
    const runtime::Acquired<T> given = runtime::acquire(b);
    send_to_all([&](const Portion& portion) { return std::ssize(portion.rows) * solve.columns; },
                [&](const Portion& portion, T* mine) {
                  for_each_element(solve.transposed ? portion.cols : portion.rows, solve.columns,
                                   [&](Offset whole, Offset own) { mine[own] = given[whole]; });
                });
  }

  void collect(const Data<T>& x, const Command& solve) {
    const runtime::Acquired<T> found = runtime::acquire(x, runtime::Mode::write);
    for (int rank = 0; rank < ranks_; ++rank) {
      const runtime::Acquired<T> mine = comm_.await(comm_.receive<T>(rank));
      for_each_element(solve.transposed ? portions_[rank].rows : portions_[rank].cols, solve.columns,
                       [&](Offset whole, Offset own) { found[whole] = mine[own]; });
    }
  }

  Team& team_;
  runtime::Communicator& comm_;
  const Lease lease_;
  const int ranks_;
  const Symmetry symmetry_;
  const Scaling scaling_;
  std::vector<Array<Offset>> keys_;  ///< Of each rank's `Assignment`.
  std::vector<Portion> portions_;
  Array<Index> rows_;  ///< The matrix's rows and columns, sorted by rank.
  Array<Index> cols_;
  double planned_flops_ = 0;
  Offset host_bytes_ = 0;
  Offset device_bytes_ = 0;
};

}  // namespace

template <class T>
std::unique_ptr<Factorization<T>> distribute(Team* team, Devices<T>& devices, const SparseRows& pattern,
                                             AssemblyTree tree, Scaling scaling, const Target& target) {
  Cluster cluster{1, {target.threads, target.gpus > 0}, is_complex<T>, target.block_size, 0, target.forced_order};
  if (team != nullptr) {
    cluster.ranks = team->comm().size();
    cluster.grid_rows = team->settings().grid_rows;
    cluster.ranks = ranks_worth_using(tree, cluster);
  }
  if (cluster.ranks == 1)
    return std::make_unique<Multifrontal<T>>(devices, std::move(tree), std::move(scaling), target);
  return std::make_unique<Distributed<T>>(*team, pattern, tree, scaling, cluster);
}

template <class T>
void start_gpus(Team* team, Devices<T>& devices, Offset entries) {
  if (team == nullptr) return devices.start_gpus(entries);
  team->command(
      {.kind = Command::Kind::start_gpus, .ranks = team->comm().size(), .scalar = scalar_number<T>, .entries = entries},
      {}, {});
}

#define SLUICE_INSTANTIATE(T)                                                                                         \
  template void start_gpus(Team*, Devices<T>&, Offset);                                                               \
  template std::unique_ptr<Factorization<T>> distribute(Team*, Devices<T>&, const SparseRows&, AssemblyTree, Scaling, \
                                                        const Target&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::distributed
