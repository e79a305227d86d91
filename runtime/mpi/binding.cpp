#include <fmt/core.h>
#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <map>
#include <set>
#include <sluice/runtime/binding.hpp>
#include <sstream>

#include "core/machine.hpp"
#include "core/settings.hpp"

namespace sluice::runtime {
namespace {

/// The system often numbers the second threads of all cores after the first ones.
std::vector<int> by_core(std::vector<int> cpus) {
  std::map<int, int> first_sibling;
  for (const int cpu : cpus) {
    std::ifstream siblings(fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu));
    if (!(siblings >> first_sibling[cpu])) first_sibling[cpu] = cpu;
  }
  std::ranges::stable_sort(cpus, {}, [&](int cpu) { return first_sibling[cpu]; });
  return cpus;
}

Seat find_seat(const Config& config) {
  const detail::Settings settings = detail::resolve(config);
  const Resources resources = describe(config);
  utsname names = {};
  uname(&names);
  cpu_set_t parent = {};
  sched_getaffinity(getppid(), sizeof parent, &parent);
  Seat seat{.host = names.nodename,
            .cpus = by_core(settings.cpus),
            .cores = resources.cores,
            .launcher_cpus = CPU_COUNT(&parent),
            .workers = settings.workers,
            .workers_chosen = settings.workers_chosen,
            .gpus = resources.gpus};
  if (settings.gpu_ids) {
    std::erase_if(seat.gpus, [&](auto& gpu) { return std::ranges::count(*settings.gpu_ids, gpu.id) == 0; });
  }
  return seat;
}

std::string to_text(const Seat& seat) {
  std::ostringstream text;
  text << std::quoted(seat.host) << ' ' << seat.cores << ' ' << seat.launcher_cpus << ' ' << seat.workers << ' '
       << seat.workers_chosen << ' ' << seat.cpus.size();
  for (const int cpu : seat.cpus) text << ' ' << cpu;
  for (const GpuDescription& gpu : seat.gpus) {
    text << ' ' << gpu.id << ' ' << gpu.memory << ' ' << std::quoted(gpu.name) << ' ' << std::quoted(gpu.uuid);
  }
  return text.str();
}

Seat from_text(const std::string& words) {
  std::istringstream text(words);
  Seat seat;
  std::size_t cpus = 0;
  text >> std::quoted(seat.host) >> seat.cores >> seat.launcher_cpus >> seat.workers >> seat.workers_chosen >> cpus;
  seat.cpus.resize(cpus);
  for (int& cpu : seat.cpus) text >> cpu;
  for (GpuDescription gpu; text >> gpu.id >> gpu.memory >> std::quoted(gpu.name) >> std::quoted(gpu.uuid);) {
    seat.gpus.push_back(gpu);
  }
  return seat;
}

/// The ranks of one host.
class Host {
 public:
  Host(std::span<const Seat> seats, const std::vector<int>& ranks, Bindings& result)
      : seats_(seats), ranks_(ranks), result_(result), name_(seats[ranks.front()].host) {}

  void share_cpus() {
    std::map<std::vector<int>, std::vector<int>> with_same_mask;
    for (const int rank : ranks_) with_same_mask[seats_[rank].cpus].push_back(rank);
    for (const auto& [cpus, ranks] : with_same_mask) {
      const auto all = static_cast<int>(cpus.size());
      const auto shares = static_cast<int>(ranks.size());
      for (int i = 0; i < shares; ++i) {
        const Seat& seat = seats_[ranks[i]];
        const int begin = i * all / shares;
        const int end = (i + 1) * all / shares;
        Binding& binding = result_.ranks[ranks[i]];
        binding.host = name_;
        binding.ranks_on_host = static_cast<int>(ranks_.size());
        binding.leads = ranks[i] == 0;
        binding.workers = seat.workers_chosen ? seat.workers : std::max(1, seat.workers * (end - begin) / all);
        const bool fits = shares <= all && binding.workers <= end - begin;
        binding.cpus = fits ? std::vector(cpus.begin() + begin, cpus.begin() + end) : cpus;
      }
    }
  }

  void warn_about_cpus() const {
    std::set<int> cpus;
    int workers = 0;
    for (const int rank : ranks_) {
      cpus.insert(seats_[rank].cpus.begin(), seats_[rank].cpus.end());
      workers += result_.ranks[rank].workers;
    }
    const auto confined = std::ranges::find_if(ranks_, [&](int rank) {
      const Seat& seat = seats_[rank];
      const bool content = seat.workers_chosen && seat.workers <= std::ssize(seat.cpus);
      return seat.cores == 1 && seat.launcher_cpus > std::ssize(cpus) && !content;
    });
    if (confined != ranks_.end()) {
      warn(fmt::format(
          "rank {} is confined to one core, and {} of the {} CPUs of {} stay idle: start with 'mpirun "
          "--bind-to none', or with 'srun --cpus-per-task N'",
          *confined, seats_[*confined].launcher_cpus - std::ssize(cpus), seats_[*confined].launcher_cpus, name_));
    } else if (workers > std::ssize(cpus)) {
      const std::size_t each = cpus.size() / ranks_.size();
      warn(fmt::format(
          "{} threads oversubscribe the {} CPUs of {}: start with {}", workers, cpus.size(), name_,
          each > 0 ? fmt::format("'--threads {}'", each) : fmt::format("'mpirun --map-by ppr:{}:node'", cpus.size())));
    }
  }

  /// Each rank in turn takes the first of its GPUs that has the fewest ranks so far.
  void share_gpus() {
    std::map<std::string, int> users;
    for (const int rank : ranks_) {
      const std::vector<GpuDescription>& gpus = seats_[rank].gpus;
      if (gpus.empty()) continue;
      const auto gpu = std::ranges::min_element(gpus, {}, [&](const GpuDescription& one) { return users[one.uuid]; });
      result_.ranks[rank].gpu = *gpu;
      ++users[gpu->uuid];
    }
    int most = 0;
    for (const int rank : ranks_) {
      Binding& binding = result_.ranks[rank];
      if (binding.gpu) binding.ranks_on_gpu = users[binding.gpu->uuid];
      most = std::max(most, binding.ranks_on_gpu);
    }
    if (most < 2) return;
    warn(
        fmt::format("{} ranks share a GPU of {}, and its memory: start with 'mpirun --map-by ppr:{}:node', or with "
                    "'--gpus 0'",
                    most, name_, users.size()));
  }

 private:
  void warn(std::string warning) const { result_.warnings.push_back(std::move(warning)); }

  std::span<const Seat> seats_;
  const std::vector<int>& ranks_;
  Bindings& result_;
  std::string name_;
};

std::string as_ranges(std::vector<int> numbers) {
  std::ranges::sort(numbers);
  std::string text;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    text += fmt::format("{}{}", first > 0 ? "," : "", numbers[first]);
    if (last > first) text += fmt::format("-{}", numbers[last]);
  }
  return text;
}

}  // namespace

Bindings share_out(std::span<const Seat> seats) {
  Bindings result{.ranks = std::vector<Binding>(seats.size()), .warnings = {}};
  std::map<std::string, std::vector<int>> hosts;
  for (int rank = 0; rank < std::ssize(seats); ++rank) hosts[seats[rank].host].push_back(rank);
  for (const auto& [name, ranks] : hosts) {
    Host host(seats, ranks, result);
    host.share_cpus();
    host.warn_about_cpus();
    host.share_gpus();
  }
  return result;
}

Bindings bind_ranks(Transport& transport, const Config& config) {
  constexpr char refusal = '!';
  std::string own;
  try {
    const Seat seat = find_seat(config);
    if (!transport.allows_threads() && (seat.workers > 1 || !seat.gpus.empty())) {
      throw UsageError(
          "MPI allows no threads: initialize it with MPI_Init_thread and MPI_THREAD_FUNNELED or more, or "
          "ask for one thread and no GPU");
    }
    own = to_text(seat);
  } catch (const Error& error) {
    own = fmt::format("{}rank {}: {}", refusal, transport.rank(), error.what());
  }
  std::vector<Seat> seats;
  for (const std::string& text : transport.gather_all(own)) {
    if (text.front() == refusal) throw UsageError(text.substr(1));
    seats.push_back(from_text(text));
  }
  return share_out(seats);
}

std::shared_ptr<Runtime> make_runtime(const Binding& binding, Config config) {
  config.workers = binding.workers;
  if (binding.gpu) config.gpu_ids = {{binding.gpu->id}};
  const detail::Settings given = detail::resolve(config);
  if (binding.ranks_on_host > 1 && !given.memory_limit) {
    const std::size_t share = detail::usable_memory() / binding.ranks_on_host;
    if (!binding.leads) config.memory_limit = share;
    if (!given.pinned_memory_limit) config.pinned_memory_limit = share / 2;
  }
  if (binding.gpu && binding.ranks_on_gpu > 1 && !given.gpu_memory_limit) {
    config.gpu_memory_limit = binding.gpu->memory / 5 * 4 / binding.ranks_on_gpu;  // each context takes some too
  }
  struct Restore {
    std::vector<int> cpus = detail::allowed_cpus();
    ~Restore() { detail::set_allowed_cpus(cpus); }
  } const restore;
  detail::set_allowed_cpus(binding.cpus);
  return std::make_shared<Runtime>(config);
}

std::string to_string(const Binding& binding) {
  return fmt::format("{}, {} thread{} on CPU{} {}, {}", binding.host, binding.workers, binding.workers == 1 ? "" : "s",
                     binding.cpus.size() == 1 ? "" : "s", as_ranges(binding.cpus),
                     binding.gpu ? fmt::format("GPU {} ({})", binding.gpu->id, binding.gpu->name) : "no GPU");
}

}  // namespace sluice::runtime
