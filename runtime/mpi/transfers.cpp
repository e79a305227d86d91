#include "mpi/transfers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

namespace sluice::runtime::detail {
namespace {

using namespace std::chrono_literals;

constexpr int first_chunk_tag = 2;
constexpr int chunk_tags = Transport::largest_tag - first_chunk_tag + 1;

int chunk_tag(std::int64_t number) { return first_chunk_tag + static_cast<int>(number % chunk_tags); }

/// An empty message has one chunk too, whose completion tells the sender that it was received.
template <class Use>
void for_each_chunk(std::span<std::byte> bytes, std::size_t chunk_bytes, Use use) {
  do {
    const std::size_t size = std::min(bytes.size(), chunk_bytes);
    use(bytes.first(size));
    bytes = bytes.subspan(size);
  } while (!bytes.empty());
}

}  // namespace

Transfers::Transfers(Engine& engine, Transport& transport, std::size_t chunk_bytes)
    : engine_(engine),
      transport_(transport),
      chunk_bytes_(chunk_bytes),
      sink_(std::make_unique_for_overwrite<std::byte[]>(chunk_bytes)),
      tasks_(engine),
      peers_(transport.size()) {}

Transfers::Peer& Transfers::peer_at(int rank) {
  if (rank >= 0 && rank < transport_.size()) return peers_[rank];
  throw UsageError(fmt::format("there is no rank {} among {}", rank, transport_.size()));
}

Place Transfers::reachable(Place wanted) const {
  const bool runs = wanted.kind == Place::Kind::gpu && wanted.index >= 0 && wanted.index < engine_.fleet().running();
  return runs && transport_.reaches_gpus() ? wanted : Place::cpu();
}

void Transfers::send(const Handle& data, int to, Place place) {
  Peer& peer = peer_at(to);
  if (to != transport_.rank()) {
    bytes_sent_ += static_cast<std::int64_t>(data.bytes());
    ++messages_sent_;
  }
  peer.unfinished_sends.insert(peer.sends);
  transfers_.emplace_back(engine_, data, reachable(place), Transfer::Kind::send, to, peer.sends++);
}

void Transfers::receive(const Handle& data, int from, Place place) {
  transfers_.emplace_back(engine_, data, reachable(place), Transfer::Kind::receive, from, peer_at(from).receives++);
}

std::optional<std::size_t> Transfers::next_size(int from) const {
  const Peer& peer = peers_.at(from);
  const auto found = peer.announced.find(peer.receives);
  return found == peer.announced.end() ? std::nullopt : std::optional(found->second);
}

const bool& Transfers::watch(const Handle& data) {
  watched_ = false;
  transfers_.emplace_back(engine_, data, Place::cpu(), Transfer::Kind::watch, transport_.rank(), 0);
  return watched_;
}

bool Transfers::progress() {
  const Visit visit = engine_.fleet().visit(gpu_);
  return transport_.progress();
}

bool Transfers::read_envelopes() {
  const Visit visit = engine_.fleet().visit(gpu_);
  bool any = false;
  Envelope envelope;
  while (const auto from = transport_.try_receive(std::as_writable_bytes(std::span(&envelope, 1)), envelope_tag())) {
    any = true;
    if (envelope.number == Envelope::failure) {
      peer_failed_ = true;
    } else {
      peers_[*from].announced.emplace(envelope.number, envelope.bytes);
    }
  }
  return any;
}

/// False if it has to wait for the other side.
bool Transfers::start(Transfer& transfer) {
  Peer& peer = peers_[transfer.peer];
  const auto [number, size] = transfer.envelope;
  if (transfer.turn.place().kind == Place::Kind::gpu) gpu_ = transfer.turn.place();
  const Visit visit = engine_.fleet().visit(gpu_);
  if (transfer.kind == Transfer::Kind::watch) {
    transfer.turn.bytes();
    watched_ = true;
  } else if (transfer.kind == Transfer::Kind::send) {
    if (number - *peer.unfinished_sends.begin() >= chunk_tags) return false;  // its tag may still be in use
    const std::span<std::byte> bytes = transfer.turn.bytes();
    transport_.send(std::as_bytes(std::span(&transfer.envelope, 1)), transfer.peer, envelope_tag(), transfer.pending);
    for_each_chunk(bytes, chunk_bytes_, [&, tag = chunk_tag(number)](std::span<std::byte> chunk) {
      transport_.send(chunk, transfer.peer, tag, transfer.pending);
    });
  } else {
    const auto announced = peer.announced.find(number);
    if (announced == peer.announced.end()) return false;
    if (announced->second != size) {
      throw UsageError(
          fmt::format("rank {} sent {} bytes, where {} were expected", transfer.peer, announced->second, size));
    }
    for_each_chunk(transfer.turn.bytes(), chunk_bytes_, [&, tag = chunk_tag(number)](std::span<std::byte> chunk) {
      transport_.receive(chunk, transfer.peer, tag, transfer.pending);
    });
    peer.announced.erase(announced);
  }
  return true;
}

bool Transfers::advance() {
  bool moved = read_envelopes();
  if (peer_failed_ || tasks_.stopped()) throw Interrupted();
  for (Transfer& transfer : transfers_) {
    if (transfer.started || !transfer.turn.has_come()) continue;
    if (tasks_.stopped()) throw Interrupted();  // what a failed task left behind must not go out
    transfer.started = start(transfer);
    moved = moved || transfer.started;
  }
  moved = progress() || moved;
  transfers_.remove_if([&](const Transfer& transfer) {
    if (!transfer.started || transfer.pending > 0) return false;
    if (transfer.kind == Transfer::Kind::send) peers_[transfer.peer].unfinished_sends.erase(transfer.envelope.number);
    return true;
  });
  return moved;
}

void Transfers::poll() {
  while (advance()) continue;
}

/// Runs tasks between the steps. A long wait is slept through, in naps that are a small share of it.
void Transfers::repeat(const std::function<bool()>& step, const std::function<bool()>& reached) {
  Workers& workers = engine_.workers();
  const std::function<bool()> never = [] { return false; };
  Clock::time_point last_event = Clock::now();
  std::int64_t tasks_run = workers.tasks_run();
  for (;;) {
    const bool moved = step();
    if (reached()) return;
    const Clock::time_point now = Clock::now();
    if (std::exchange(tasks_run, workers.tasks_run()) != tasks_run || moved) last_event = now;
    if (moved) continue;
    if (now - last_event > 500us) std::this_thread::sleep_for(std::min<Clock::duration>((now - last_event) / 64, 1ms));
    workers.work_until(never, nullptr, Clock::now() + 2us);
  }
}

void Transfers::work_until(const std::function<bool()>& reached) {
  repeat([this] { return advance(); }, reached);
}

void Transfers::meet() {
  transport_.barrier(pending_);
  repeat([this] { return progress(); }, [this] { return pending_ == 0; });
}

/// Drops the transfers that have not started, lets the others end, and takes in what the peers have sent.
bool Transfers::clear_away() {
  bool moved = read_envelopes();
  moved = progress() || moved;
  moved = transfers_.remove_if([](const Transfer& t) { return t.turn.has_come() && t.pending == 0; }) > 0 || moved;
  for (int from = 0; from < transport_.size() && sinking_ == 0; ++from) {
    auto& announced = peers_[from].announced;
    if (announced.empty()) continue;
    auto& [number, left] = *announced.begin();
    const std::size_t size = std::min(left, chunk_bytes_);
    transport_.receive({sink_.get(), size}, from, chunk_tag(number), sinking_);
    if ((left -= size) == 0) announced.erase(announced.begin());
    moved = true;
  }
  return moved;
}

bool Transfers::conclude(bool failed) {
  if (!all_done()) tasks_.cancel();
  for (int to = 0; failed && to < transport_.size(); ++to) {
    if (to == transport_.rank()) continue;
    transport_.send(std::as_bytes(std::span(&failure_notice_, 1)), to, envelope_tag(), pending_);
  }
  const auto step = [this] { return clear_away(); };
  repeat(step, [this] { return all_done() && pending_ == 0; });
  transport_.barrier(pending_);
  repeat(step, [this] { return pending_ == 0 && sinking_ == 0; });

  std::ranges::fill(peers_, Peer());
  gpu_ = Place::cpu();
  runs_ = (runs_ + 1) % 2;
  return std::exchange(peer_failed_, false) || failed;
}

}  // namespace sluice::runtime::detail
