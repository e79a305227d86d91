// The ranks of a distributed solver. Rank 0 leads: it plans the factorization and decides what happens next, just as a
// solver on one rank does. All ranks hold some rows of the matrix and some of its factors, and follow its commands.
#pragma once

#include <map>
#include <set>
#include <tuple>

#include "distributed/rank_factors.hpp"
#include "sluice/rank_pool.hpp"
#include "sluice/runtime/binding.hpp"

namespace sluice::distributed {

struct TeamSettings {
  int grid_rows = 0;  ///< Of the grid of all ranks; 0 leaves it to the mapping.
  std::size_t chunk_bytes = runtime::Communicator::default_chunk_bytes;
  std::function<std::int64_t()> peak_host_bytes{};  ///< Left out: those of the runtime's pools.
};

/// The leader's own part in a command.
struct Leading {
  std::function<void()> before{};
  std::function<void()> after{};
  Holding holding{};  ///< For `Origin::on_leader`. The team fills in the firsts.
  ProgressReport report{};
};

class Team {
 public:
  /// All ranks make it. Each gets a runtime on the cores and GPUs that fall to it, within `config`.
  Team(runtime::Transport& transport, const runtime::Config& config, TeamSettings settings = {});

  const std::shared_ptr<runtime::Runtime>& runtime() const { return runtime_; }
  runtime::Communicator& comm() { return comm_; }
  const runtime::Bindings& bindings() const { return bindings_; }
  const TeamSettings& settings() const { return settings_; }

  /// The tests bring their own kernels, for the simulated device.
  template <class T>
  void use_kernels(KernelFactory<T> factory) {
    std::get<scalar_number<T>>(devices_).emplace(*runtime_, factory);
  }

  template <class T>
  Devices<T>& devices() {
    auto& known = std::get<scalar_number<T>>(devices_);
    return known ? *known : known.emplace(*runtime_, kernels::make_cuda_kernels<T>);
  }

  /// All ranks call it. It is a run of the communicator, in which a failure on one rank is an `Error` on all.
  void together(const std::function<void()>& body);

  /// All ranks call it. The leader does `work`, and the others follow its commands meanwhile. If the work throws, the
  /// others throw an `Error` with its message.
  void lead(const std::function<void()>& work);
  /// Its two ends: the others follow until the leader dismisses them.
  void follow();
  void dismiss() { announce({}); }

  /// What this rank has for the commands whose origin is `in_blocks`, until the next call.
  void hold(const Holding& block) { block_ = block; }

  /// The rest is for the leader's work. All ranks perform the command.
  void command(Command command, const Leading& leading);
  /// A number for new `RankFactors`. The other ranks drop theirs with the next command after `retire`.
  int enlist() { return ++enlisted_; }
  void retire(int number) noexcept {
    factors_.erase(number);
    interrupted_.erase(number);
  }
  std::vector<RankFigures> census();

 private:
  /// The leader's, on all ranks. Drops the factors that the leader no longer has.
  Command announce(const Command& command);
  void perform(const Command& command, const Leading& leading);
  void count_bytes(const Command& command, double flops);
  template <class T>
  void prepare(const Command& command);

  template <class... Scalars>
  using DevicesFor = std::tuple<std::optional<Devices<Scalars>>...>;

  const TeamSettings settings_;
  const runtime::Bindings bindings_;
  const std::shared_ptr<runtime::Runtime> runtime_;
  DevicesFor<float, double, std::complex<float>, std::complex<double>> devices_;
  runtime::Communicator comm_;
  std::map<int, std::unique_ptr<RankFactors>> factors_;
  Holding block_;
  std::vector<Index> leaders_firsts_;  ///< Of blocks of which the leader's is the whole.
  std::set<int> interrupted_;          ///< The factors whose last command failed.
  int enlisted_ = 0;
  std::int64_t values_sent_ = 0;
  std::int64_t sent_before_command_ = 0;
  RankFigures figures_;
};

}  // namespace sluice::distributed
