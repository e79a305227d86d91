// A simulation by discrete events.
#include <algorithm>
#include <map>
#include <numeric>
#include <queue>
#include <stdexcept>
#include <vector>

#include "predict/jobs.hpp"

namespace sluice::predict {
namespace {

/// A GPU and a link choose again after so long.
constexpr float slice_seconds = 40e-6F;

class Simulation {
  struct Event {
    double time;
    Index job;
    bool ends_job;  ///< Otherwise the job leaves its unit, for now or for good.

    auto operator<=>(const Event&) const = default;
  };

  struct Progress {
    double ended = 0;
    double ready = 0;
    float left = 0;  ///< Seconds on its unit.
    Index missing = 0;
    Index cause = none;  ///< The job that it waited for last.
  };

  struct Station {
    int idle = 1;
    /// By priority and then by age, for all units but the link.
    std::priority_queue<std::tuple<std::int64_t, double, Index>> waiting;
    std::map<int, std::deque<Index>> for_peer;
    int last_peer = none;
  };

  struct Host {
    std::array<Station, units_of_a_rank> stations;
    double receiving_until = 0;
    double bytes = 0;
  };

 public:
  Simulation(const Graph& graph, int ranks, int cores)
      : jobs_(graph.jobs),
        progress_(jobs_.size()),
        starts_(jobs_.size() + 1),
        next_(graph.edges.size()),
        hosts_(ranks) {
    for (const auto& [first, second] : graph.edges) ++starts_[first], ++progress_[second].missing;
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (auto edge = graph.edges.rbegin(); edge != graph.edges.rend(); ++edge)
      next_[--starts_[edge->first]] = edge->second;
    for (Host& host : hosts_) host.stations[static_cast<int>(Unit::core)].idle = cores;
  }

  Timing run() && {
    for (Index j = 0; j < count(jobs_); ++j) {
      if (progress_[j].missing == 0) make_ready(j);
    }
    start_jobs();
    Index last = none;
    Index ended = 0;
    while (!events_.empty()) {
      const Event event = events_.top();
      events_.pop();
      now_ = event.time;
      if (event.ends_job) end(last = event.job), ++ended;
      serve(event.job, event.ends_job);
    }
    if (ended < count(jobs_)) throw std::logic_error("the ranks would wait for each other for ever");
    timing_.seconds = now_;
    for (Index j = last; j != none; j = progress_[j].cause) {
      timing_.path_seconds[static_cast<int>(jobs_[j].charge)] += progress_[j].ended - progress_[j].ready;
      timing_.path_bytes += jobs_[j].bytes;
    }
    return timing_;
  }

 private:
  Station& station_of(Index j) { return hosts_[jobs_[j].rank].stations[static_cast<int>(jobs_[j].unit)]; }

  void make_ready(Index j) {
    progress_[j].ready = now_;
    progress_[j].left = jobs_[j].seconds;
    Station& station = station_of(j);
    if (jobs_[j].unit == Unit::link) {
      station.for_peer[jobs_[j].peer].push_back(j);
    } else {
      station.waiting.emplace(jobs_[j].priority, -now_, -j);
    }
    stirred_.push_back(&station);
  }

  void end(Index j) {
    progress_[j].ended = now_;
    hosts_[jobs_[j].rank].bytes -= jobs_[j].frees;
    for (Offset e = starts_[j]; e < starts_[j + 1]; ++e) {
      progress_[next_[e]].cause = j;
      if (--progress_[next_[e]].missing == 0) make_ready(next_[e]);
    }
  }

  /// A job without latency keeps its unit until it has ended, so that what it makes ready can compete for that.
  void serve(Index j, bool has_ended) {
    Station& station = station_of(j);
    if (!has_ended || !lingers(j)) {
      ++station.idle;
      stirred_.push_back(&station);
    }
    if (progress_[j].left > 0 && jobs_[j].unit == Unit::gpu)
      station.waiting.emplace(jobs_[j].priority, -progress_[j].ready, -j);
    start_jobs();
  }

  bool lingers(Index j) const { return jobs_[j].latency > 0 || jobs_[j].unit == Unit::link; }

  void start_jobs() {
    for (Station* station : stirred_) {
      for (; station->idle > 0 && !(station->waiting.empty() && station->for_peer.empty()); --station->idle)
        station->for_peer.empty() ? start_task(*station) : start_message(*station);
    }
    stirred_.clear();
  }

  /// Gives a job its unit for at most `longest`, and returns for how long.
  float occupy(Index j, float longest) {
    const Job& job = jobs_[j];
    if (progress_[j].left == job.seconds)
      timing_.most_bytes = std::max(timing_.most_bytes, hosts_[job.rank].bytes += job.allocates);
    const float seconds = std::min(progress_[j].left, longest);
    progress_[j].left -= seconds;
    if (progress_[j].left > 0 || lingers(j)) events_.push({now_ + seconds, j, false});
    return seconds;
  }

  void start_task(Station& station) {
    const Index j = -std::get<2>(station.waiting.top());
    station.waiting.pop();
    const float seconds = occupy(j, jobs_[j].unit == Unit::gpu ? slice_seconds : jobs_[j].seconds);
    if (progress_[j].left == 0) events_.push({now_ + seconds + jobs_[j].latency, j, true});
  }

  void start_message(Station& link) {
    auto turn = link.for_peer.upper_bound(link.last_peer);
    if (turn == link.for_peer.end()) turn = link.for_peer.begin();
    link.last_peer = turn->first;
    const Index j = turn->second.front();
    double& arrival = hosts_[link.last_peer].receiving_until;
    arrival = std::max(arrival, now_) + occupy(j, slice_seconds);
    if (progress_[j].left > 0) return;
    events_.push({arrival + jobs_[j].latency, j, true});
    turn->second.pop_front();
    if (turn->second.empty()) link.for_peer.erase(turn);
  }

  const std::deque<Job>& jobs_;
  std::vector<Progress> progress_;
  std::vector<Offset> starts_;  ///< Of each job's successors, in `next_`.
  std::vector<Index> next_;
  std::vector<Host> hosts_;
  std::vector<Station*> stirred_;  ///< Those that may be able to start a job.
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  double now_ = 0;
  Timing timing_;
};

}  // namespace

Timing simulate(const Graph& graph, int ranks, int cores) { return Simulation(graph, ranks, cores).run(); }

}  // namespace sluice::predict
