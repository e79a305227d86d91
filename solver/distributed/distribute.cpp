// The leader's end of a distributed factorization: it hands out values and right-hand sides, and collects the results.
#include "distributed/distribute.hpp"

#include "core/loops.hpp"
#include "distributed/assignment.hpp"
#include "distributed/team.hpp"
#include "factor/determinant.hpp"

namespace sluice::distributed {
namespace {

template <class T>
class DistributedLu final : public Factorization<T> {
  using Kind = Command::Kind;

  /// Retires the share also when the constructor throws.
  struct Lease {
    Team& team;
    int share = team.enlist();
    ~Lease() { team.retire(share); }
  };

 public:
  DistributedLu(Team& team, const AssemblyTree& tree, Scaling scaling, const Cluster& cluster)
      : team_(team), comm_(team.comm()), lease_{team}, ranks_(cluster.ranks), scaling_(std::move(scaling)) {
    for (const Front& front : tree.fronts) planned_flops_ += factor_flops(front.pivots, front.border);
    const Mapping mapping = map_tree(tree, cluster);
    Assigner assigner(tree, mapping, ranks_);
    Command create = command(Kind::create);
    create.scalar = scalar_number<T>;
    create.on_gpu = cluster.machine.gpu;
    create.block_size = cluster.block_size;
    const auto hand_out = [&] {
      for (int rank = 0; rank < ranks_; ++rank) {
        assigner.next(directory_).for_each_array([&]<class U>(const Array<U>& array) {
          comm_.post(std::vector<U>(array.begin(), array.end()), rank);
        });
        comm_.poll();
      }
    };
    team_.command(create, hand_out, [&] {
      for (int rank = 0; rank < ranks_; ++rank) {
        const std::vector<Offset> bytes = comm_.take<Offset>(rank);
        host_bytes_ = std::max(host_bytes_, bytes[0]);
        device_bytes_ = std::max(device_bytes_, bytes[1]);
      }
    });
  }

  FactorCounts factor(const Data<T>& values, const FactorRequest& request) override {
    Command factor = command(Kind::factor);
    factor.threshold = request.threshold;
    factor.reuse_pivots = request.reuse_pivots;
    factor.index_base = request.index_base;
    const runtime::Acquired<T> all = runtime::acquire(values);
    const auto hand_out = [&] {
      send_to_all([](const Directory::Range& range) { return range.values; },
                  [&](const Directory::Range& range, T* own) {
                    const Offset* sources = directory_.sources.data() + range.first_value;
                    for_each_index(comm_.runtime(), range.values, [&](Offset k) { own[k] = all[sources[k]]; });
                  });
    };
    FactorCounts total;
    const auto collect = [&] {
      for (int rank = 0; rank < ranks_; ++rank) {
        const FactorCounts counts = comm_.take<FactorCounts>(rank).front();
        total.entries += counts.entries;
        total.flops += counts.flops;
        total.gpu_flops += counts.gpu_flops;
        total.delayed_pivots += counts.delayed_pivots;
      }
    };
    const ProgressReport report = [&](double share) {
      if (!request.progress({share * planned_flops_, planned_flops_})) throw runtime::Cancelled("the caller cancelled");
    };
    if (request.progress) report(0);
    team_.command(factor, hand_out, collect, request.progress ? report : ProgressReport());
    return total;
  }

  /// It is done when it returns.
  void solve(TaskGroup& /*group*/, const Data<T>& b, const Data<T>& x, Index columns, bool transposed) override {
    Command solve = command(Kind::solve);
    solve.columns = columns;
    solve.transposed = transposed;
    const Index n = count(directory_.rows);
    const kernels::Numbering by_rows{directory_.rows.data(), scaling_.rows.data()};
    const kernels::Numbering by_cols{directory_.cols.data(), scaling_.cols.data()};
    const auto for_both_parts = [&](const Directory::Range& range, T* vectors, auto move) {
      move(range.first_unknown, packed(vectors, range.own_unknowns, columns));
      move(range.first_unknown + range.own_unknowns,
           packed(vectors + Offset{range.own_unknowns} * columns, range.unknowns - range.own_unknowns, columns));
    };
    const runtime::Acquired<T> given = runtime::acquire(b);
    const runtime::Acquired<T> found = runtime::acquire(x, runtime::Mode::write);
    const auto hand_out = [&] {
      send_to_all([&](const Directory::Range& range) { return Offset{range.unknowns} * columns; },
                  [&](const Directory::Range& range, T* own) {
                    for_both_parts(range, own, [&](Index first, View<T> part) {
                      kernels::cpu::load_vectors(packed(given.data(), n, columns),
                                                 (transposed ? by_cols : by_rows).from(first), part.rows, part);
                    });
                  });
    };
    team_.command(solve, hand_out, [&] {
      for (int rank = 0; rank < ranks_; ++rank) {
        const runtime::Acquired<T> own = comm_.await(comm_.receive<T>(rank));
        for_both_parts(directory_.ranks[rank], own.data(), [&](Index first, View<T> part) {
          kernels::cpu::store_vectors(part, (transposed ? by_rows : by_cols).from(first),
                                      packed(found.data(), n, columns));
        });
      }
    });
  }

  Determinant<T> determinant() override {
    std::vector<T> phases;
    double log_magnitude = 0;
    team_.command(command(Kind::determinant), {}, [&] {
      for (int rank = 0; rank < ranks_; ++rank) {
        for (const Determinant<T>& part : comm_.take<Determinant<T>>(rank)) {
          phases.push_back(part.phase);
          log_magnitude += part.log_magnitude;
        }
      }
    });
    Determinant<T> whole = determinant_of<T>(phases, directory_.rows, directory_.cols, scaling_);
    whole.log_magnitude += log_magnitude;
    return whole;
  }

  /// Of the rank that needs most.
  Offset peak_host_bytes() const override { return host_bytes_; }
  Offset peak_device_bytes() const override { return device_bytes_; }

 private:
  Command command(Kind kind) const { return {.kind = kind, .ranks = ranks_, .share = lease_.share}; }

  /// The leader's own message comes last, so that the others can start.
  template <class Size, class Fill>
  void send_to_all(Size size, Fill fill) {
    for (int rank = ranks_ - 1; rank >= 0; --rank) {
      const Data<T> own = comm_.runtime().create<T>(size(directory_.ranks[rank]));
      fill(directory_.ranks[rank], runtime::acquire(own, runtime::Mode::write).data());
      comm_.send(own, rank);
      comm_.poll();
    }
  }

  Team& team_;
  runtime::Communicator& comm_;
  const Lease lease_;
  const int ranks_;
  const Scaling scaling_;
  Directory directory_;
  double planned_flops_ = 0;
  Offset host_bytes_ = 0;
  Offset device_bytes_ = 0;
};

}  // namespace

template <class T>
std::unique_ptr<Factorization<T>> distribute(Team* team, Devices<T>& devices, AssemblyTree tree, Scaling scaling,
                                             const Target& target) {
  if (team == nullptr) return make_multifrontal(devices, std::move(tree), std::move(scaling), target);
  Cluster cluster{team->comm().size(),
                  {target.threads, target.gpus > 0},
                  is_complex<T>,
                  target.block_size,
                  team->settings().grid_rows};
  cluster.ranks = ranks_worth_using(tree, cluster);
  if (cluster.ranks == 1) return make_multifrontal(devices, std::move(tree), std::move(scaling), target);
  return std::make_unique<DistributedLu<T>>(*team, tree, std::move(scaling), cluster);
}

template <class T>
void start_gpus(Team* team, Devices<T>& devices, Offset entries) {
  if (team == nullptr) return devices.start_gpus(entries);
  team->command(
      {.kind = Command::Kind::start_gpus, .ranks = team->comm().size(), .scalar = scalar_number<T>, .entries = entries},
      {}, {});
}

#define SLUICE_INSTANTIATE(T)                           \
  template void start_gpus(Team*, Devices<T>&, Offset); \
  template std::unique_ptr<Factorization<T>> distribute(Team*, Devices<T>&, AssemblyTree, Scaling, const Target&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::distributed
