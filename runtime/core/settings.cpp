#include "core/settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <sluice/runtime/error.hpp>

#include "core/machine.hpp"
#include "gpu/cuda_backend.hpp"

namespace sluice::runtime {

const char* to_string(Scheduler scheduler) {
  switch (scheduler) {
    case Scheduler::eager: return "eager";
    case Scheduler::ws: return "ws";
    case Scheduler::dmda: return "dmda";
  }
  return "";
}

Scheduler parse_scheduler(std::string_view name) {
  for (const Scheduler scheduler : {Scheduler::eager, Scheduler::ws, Scheduler::dmda}) {
    if (name == to_string(scheduler)) return scheduler;
  }
  throw UsageError(fmt::format("there is no scheduler '{}': choose eager, ws or dmda", name));
}

namespace detail {
namespace {

constexpr int most_workers = 4096;
constexpr int most_gpus = 1024;
constexpr int most_streams = 64;
constexpr int largest_int = std::numeric_limits<int>::max();

/// An empty variable counts as unset.
std::optional<std::string_view> variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

int parse_integer(std::string_view text, const char* name, int least, int most) {
  int value = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end || value < least || value > most) {
    throw UsageError(fmt::format("{} must be a whole number from {} to {}, not '{}'", name, least, most, text));
  }
  return value;
}

std::optional<int> integer(std::optional<int> given, const char* member, const char* name, int least, int most) {
  if (given) return parse_integer(std::to_string(*given), member, least, most);
  if (const auto text = variable(name)) return parse_integer(*text, name, least, most);
  return std::nullopt;
}

std::optional<std::size_t> bytes(std::optional<std::size_t> given, const char* name, int least_mebibytes) {
  const auto text = variable(name);
  if (given || !text) return given;
  return static_cast<std::size_t>(parse_integer(*text, name, least_mebibytes, largest_int)) << 20;
}

std::optional<std::vector<int>> gpu_ids(const Config& config) {
  const char* name = config.gpu_ids ? "gpu_ids" : "SLUICE_WORKERS_CUDAID";
  std::vector<int> ids;
  if (config.gpu_ids) {
    for (const int id : *config.gpu_ids) ids.push_back(parse_integer(std::to_string(id), name, 0, most_gpus));
  } else if (auto text = variable(name)) {
    while (!text->empty()) {
      const std::string_view word = text->substr(0, text->find_first_of(", "));
      if (!word.empty()) ids.push_back(parse_integer(word, name, 0, most_gpus));
      text->remove_prefix(std::min(word.size() + 1, text->size()));
    }
  } else {
    return std::nullopt;
  }
  for (const int id : ids) {
    if (std::count(ids.begin(), ids.end(), id) > 1) throw UsageError(fmt::format("{} names GPU {} twice", name, id));
  }
  return ids;
}

std::optional<Scheduler> scheduler(const Config& config) {
  const auto text = variable("SLUICE_SCHED");
  if (config.scheduler || !text) return config.scheduler;
  try {
    return parse_scheduler(*text);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("SLUICE_SCHED: {}", error.what()));
  }
}

/// The variable is not ours, so a value that makes no sense is ignored. Of a list, the first counts.
std::optional<int> openmp_threads() {
  const int threads = variable("OMP_NUM_THREADS") ? std::atoi(variable("OMP_NUM_THREADS")->data()) : 0;
  return threads > 0 ? std::optional(threads) : std::nullopt;
}

void resolve_workers(const Config& config, Settings& settings) {
  settings.cpus = allowed_cpus();
  const auto cpus = static_cast<int>(settings.cpus.size());
  if (const auto workers = integer(config.workers, "workers", "SLUICE_NCPU", 1, most_workers)) {
    settings.workers = *workers;
    settings.workers_chosen = true;
  } else {
    const double quota = std::ceil(cgroup_limits().cpus.value_or(cpus));
    settings.workers = static_cast<int>(std::clamp<double>(quota, 1, cpus));
    const std::optional<int> threads = openmp_threads();
    settings.workers_chosen = threads && *threads < settings.workers;
    if (settings.workers_chosen) settings.workers = *threads;
  }
  // With fewer workers than CPUs the machine is probably shared, and every process would bind to the same cores.
  settings.bind_workers = config.bind_workers.value_or(settings.workers == cpus);
  const auto no_bind = variable("SLUICE_WORKERS_NOBIND");
  if (!config.bind_workers && no_bind)
    settings.bind_workers = parse_integer(*no_bind, "SLUICE_WORKERS_NOBIND", 0, 1) == 0;
}

void resolve_gpus(const Config& config, Settings& settings) {
  settings.gpus = integer(config.gpus, "gpus", "SLUICE_NCUDA", 0, most_gpus);
  settings.gpu_ids = gpu_ids(config);
  settings.streams =
      integer(config.streams, "streams", "SLUICE_NWORKER_PER_CUDA", 1, most_streams).value_or(settings.streams);
  settings.urgent_streams = (settings.streams + 1) / 2;
  if (settings.gpus == 0) return;
  settings.backend = config.backend ? config.backend : make_cuda_backend();
  settings.backend_is_cuda = settings.backend && !config.backend;
}

}  // namespace

Settings resolve(const Config& config) {
  Settings settings;
  resolve_workers(config, settings);
  resolve_gpus(config, settings);
  settings.memory_limit = bytes(config.memory_limit, "SLUICE_LIMIT_CPU_MEM", 1);
  settings.gpu_memory_limit = bytes(config.gpu_memory_limit, "SLUICE_LIMIT_CUDA_MEM", 1);
  settings.pinned_memory_limit = bytes(config.pinned_memory_limit, "SLUICE_LIMIT_PINNED_MEM", 0);
  settings.max_submitted_tasks =
      integer(config.max_submitted_tasks, "max_submitted_tasks", "SLUICE_LIMIT_MAX_SUBMITTED_TASKS", 1, largest_int)
          .value_or(settings.max_submitted_tasks);
  settings.scheduler = scheduler(config).value_or(settings.backend ? Scheduler::dmda : Scheduler::ws);
  settings.trace_file = config.trace_file.value_or(std::string(variable("SLUICE_TRACE").value_or("")));
  return settings;
}

std::vector<int> chosen_gpus(const Settings& settings, int available) {
  if (available == 0) return {};
  std::vector<int> ids(available);
  std::iota(ids.begin(), ids.end(), 0);
  if (settings.gpu_ids) ids = *settings.gpu_ids;
  for (const int id : ids) {
    if (id < available) continue;
    throw UsageError(
        fmt::format("SLUICE_WORKERS_CUDAID or gpu_ids names GPU {}, but the last is {}", id, available - 1));
  }
  const int most = settings.gpus.value_or(settings.gpu_ids ? most_gpus : 1);
  if (most < static_cast<int>(ids.size())) ids.resize(most);
  return ids;
}

}  // namespace detail
}  // namespace sluice::runtime
