#include "predict/recorder.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <stdexcept>

namespace sluice::predict {
namespace {

using runtime::Handle;
using runtime::Mode;
using runtime::Place;

/// The thread that communicates does that before it takes another task.
constexpr std::int64_t before_tasks = std::numeric_limits<std::int64_t>::max();

bool is_gpu(Place place) { return place.kind == Place::Kind::gpu; }

}  // namespace

void Mail::connect(Graph& graph) {
  const auto name = [](const End& end) { return std::tuple(end.from, end.to, end.number); };
  std::ranges::sort(sends, {}, name);
  std::ranges::sort(receives, {}, name);
  if (!std::ranges::equal(sends, receives, {}, name, name)) throw std::logic_error("a message lacks one of its ends");
  for (std::size_t k = 0; k < sends.size(); ++k) {
    graph.order(receives[k].asked_after, sends[k].job);
    graph.order(sends[k].job, receives[k].job);
  }
}

Recorder::Recorder(runtime::Runtime& rt, int rank, const Hardware& hardware, double flops_in_one, Graph& graph,
                   Mail& mail)
    : Sequence(rt, rank),
      hardware_(hardware),
      flops_in_one_(flops_in_one),
      graph_(graph),
      mail_(mail),
      sent_(mail.posted.size()),
      received_(mail.posted.size()),
      first_job_(count(graph.jobs)) {}

Index Recorder::add(Job job) {
  const Index j = graph_.add(job);
  graph_.order(decision_, j);
  return j;
}

Recorder::State& Recorder::state_of(const Handle& data) {
  State& state = states_[data.datum()];
  if (!state.handle) state.handle = data;
  return state;
}

Index Recorder::fetch(State& state, bool on_gpu) {
  Index& copy = state.copies[on_gpu ? 1 : 0];
  if (copy != absent) return copy;
  const double seconds = static_cast<double>(state.handle.bytes()) / model::pinned_copy_bytes;
  copy = add({rank(), on_gpu ? Unit::upload : Unit::download, Charge::copies, static_cast<float>(seconds),
              static_cast<float>(model::pinned_copy_seconds)});
  graph_.order(state.copies[on_gpu ? 0 : 1], copy);
  return copy;
}

void Recorder::use(Index job, const runtime::Access& access, bool on_gpu) {
  State& state = state_of(access.handle);
  if (on_gpu == hardware_.processor.is_gpu) {
    if (std::exchange(state.last_user, job) == none)
      graph_.jobs[job].allocates += static_cast<float>(state.handle.bytes());
  }
  if (access.mode == Mode::scratch) return;
  const auto after = [&](Index other) { graph_.order(other == job ? none : other, job); };
  if (access.mode != Mode::write) after(fetch(state, on_gpu));
  if (access.mode != Mode::read) {
    std::ranges::for_each(std::exchange(state.users, {}), after);
    state.copies = on_gpu ? std::array{absent, job} : std::array{job, absent};
    state.is_computed = true;
  }
  state.users.push_back(job);
}

void Recorder::submit(runtime::Task task) {
  const model::Processor& processor = hardware_.processor;
  const bool on_gpu = is_gpu(task.place);
  const double busy =
      processor.task_seconds + flops_in_one_ * task.cost.flops / processor.flops + task.cost.bytes / processor.bytes;
  const double chain = task.cost.steps * processor.step_seconds;
  // A GPU does other work between the steps of a task, and knows only two priorities.
  const Index job =
      on_gpu
          ? add({rank(), Unit::gpu, charge_, static_cast<float>(busy), static_cast<float>(chain), task.urgent ? 1 : 0})
          : add({rank(), Unit::core, charge_, static_cast<float>(busy + chain), 0, task.priority});
  for (const runtime::Access& access : task.data) {
    if (access.handle) use(job, access, on_gpu);
  }
  ++submitted_;
}

void Recorder::add_send(const Handle& data, int to, Place place) {
  const model::Network& network = hardware_.network;
  const auto bytes = static_cast<float>(data.bytes());
  const bool leaves = to != rank();
  const Index job = leaves ? add({rank(), Unit::link, Charge::messages, static_cast<float>(bytes / network.bandwidth),
                                  static_cast<float>(network.latency), 0, to, bytes})
                           : add({rank(), Unit::core, Charge::messages, 0, 0, before_tasks});
  if (data.bytes() > 0 && !state_of(data).is_computed) {
    const runtime::Acquired<std::byte> values = acquire(runtime::Data<std::byte>(data));
    mail_.posted[to].try_emplace({rank(), sent_[to]}, values.begin(), values.end());
  }
  use(job, read(data), is_gpu(place) && network.reaches_gpus);
  mail_.sends.push_back({rank(), to, sent_[to]++, job});
  if (!leaves) return;
  ++mail_.messages;
  mail_.bytes += static_cast<Offset>(data.bytes());
}

const std::vector<std::byte>* Recorder::next_posted(int from) {
  const auto found = mail_.posted[rank()].find({from, received_[from]});
  return found == mail_.posted[rank()].end() ? nullptr : &found->second;
}

void Recorder::add_receive(const Handle& data, int from, Place place) {
  const model::Network& network = hardware_.network;
  const double copying = network.is_shared_memory ? static_cast<double>(data.bytes()) / network.bandwidth : 0;
  const Index job = add(
      {rank(), Unit::core, Charge::messages, static_cast<float>(model::message_seconds + copying), 0, before_tasks});
  use(job, write(data), is_gpu(place) && network.reaches_gpus);
  state_of(data).posted = next_posted(from);
  mail_.receives.push_back(
      {from, rank(), received_[from]++, job, data.bytes() > model::eager_bytes ? decision_ : none});
}

std::size_t Recorder::await_size(int from) {
  const std::vector<std::byte>* posted = next_posted(from);
  return posted == nullptr ? 0 : posted->size();
}

void Recorder::await_value(const Handle& data) {
  State& state = state_of(data);
  if (!state.is_computed) return;
  const runtime::Acquired<std::byte> values = acquire(runtime::Data<std::byte>(data), Mode::write);
  state.posted != nullptr ? void(std::ranges::copy(*state.posted, values.begin()))
                          : void(std::ranges::fill(values, std::byte{}));
  const Index source = fetch(state, false);
  const bool was_just_received = source == count(graph_.jobs) - 1 && graph_.jobs.back().priority == before_tasks;
  was_just_received&& submitted_ == 0 ? void(decision_ = source) : decide_after(std::array{decision_, source});
}

/// The time of submitting is charged to the next decision.
void Recorder::decide_after(std::span<const Index> jobs) {
  const double seconds = model::submission_seconds * (1 + std::exchange(submitted_, 0));
  decision_ = graph_.add({rank(), Unit::core, charge_, static_cast<float>(seconds), 0, before_tasks});
  for (const Index job : jobs) graph_.order(job, decision_);
}

void Recorder::wait() {
  std::vector<Index> all(count(graph_.jobs) - first_job_);
  std::iota(all.begin(), all.end(), first_job_);
  decide_after(all);
  first_job_ = decision_;
  charge_ = Charge::shared_fronts;
}

void Recorder::finish() {
  for (const auto& [address, state] : states_) {
    if (state.last_user != none) graph_.jobs[state.last_user].frees += static_cast<float>(state.handle.bytes());
  }
}

}  // namespace sluice::predict
