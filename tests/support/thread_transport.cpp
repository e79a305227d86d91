#include "support/thread_transport.hpp"

#include <algorithm>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <thread>

namespace sluice::support {
namespace {

/// A send or a receive that waits for its counterpart.
struct Posted {
  int from;
  int to;
  int tag;
  std::span<std::byte> bytes;
  int* pending;
};

/// What the transports of one `connect` share.
struct Switchboard {
  std::mutex mutex;
  std::list<Posted> sends;
  std::list<Posted> receives;
  std::map<int, std::vector<int*>> completed;  ///< For each rank, until it asks.
  std::map<int, int*> at_barrier;
  std::map<int, std::map<int, std::string>> gatherings;
};

class ThreadTransport final : public runtime::Transport {
 public:
  ThreadTransport(Switchboard& board, int rank, int size, bool reach_gpus)
      : board_(board), rank_(rank), size_(size), reach_gpus_(reach_gpus) {}

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  bool allows_threads() const override { return true; }
  bool reaches_gpus() const override { return reach_gpus_; }

  void send(std::span<const std::byte> bytes, int to, int tag, int& pending) override {
    post({rank_, to, tag, {const_cast<std::byte*>(bytes.data()), bytes.size()}, &++pending}, true);
  }

  void receive(std::span<std::byte> bytes, int from, int tag, int& pending) override {
    post({from, rank_, tag, bytes, &++pending}, false);
  }

  std::optional<int> try_receive(std::span<std::byte> bytes, int tag) override {
    const std::scoped_lock lock(board_.mutex);
    const auto sent =
        std::ranges::find_if(board_.sends, [&](const Posted& p) { return p.to == rank_ && p.tag == tag; });
    if (sent == board_.sends.end()) return std::nullopt;
    const int from = sent->from;
    deliver(*sent, bytes);
    board_.sends.erase(sent);
    return from;
  }

  void barrier(int& pending) override {
    const std::scoped_lock lock(board_.mutex);
    board_.at_barrier[rank_] = &++pending;
    if (std::ssize(board_.at_barrier) < size_) return;
    for (const auto& [rank, counter] : board_.at_barrier) board_.completed[rank].push_back(counter);
    board_.at_barrier.clear();
  }

  bool progress() override {
    std::unique_lock lock(board_.mutex);
    const std::vector<int*> completed = std::move(board_.completed[rank_]);
    lock.unlock();
    for (int* counter : completed) --*counter;
    if (completed.empty()) std::this_thread::yield();
    return !completed.empty();
  }

  std::vector<std::string> gather_all(const std::string& own) override {
    std::unique_lock lock(board_.mutex);
    auto& gathered = board_.gatherings[gatherings_++];
    gathered[rank_] = own;
    while (std::ssize(gathered) < size_) {
      lock.unlock();
      std::this_thread::yield();
      lock.lock();
    }
    std::vector<std::string> all;
    all.reserve(size_);
    for (const auto& [rank, text] : gathered) all.push_back(text);
    return all;
  }

  /// It halves the range of the vertices' numbers, which suits a grid and is right for any graph.
  bool can_separate() const override { return true; }
  std::vector<runtime::RankGroup> separate(const runtime::GraphBlock& own) override {
    std::vector<std::int64_t> firsts = {0};
    for (const std::string& size : gather_all(std::to_string(own.starts.size() - 1)))
      firsts.push_back(firsts.back() + std::stoi(size));
    std::vector<runtime::RankGroup> groups(own.starts.size() - 1, {0, size_});
    for (std::size_t v = 0; v < groups.size(); ++v) {
      const auto around = own.neighbours.subspan(own.starts[v], own.starts[v + 1] - own.starts[v]);
      for (runtime::RankGroup& group = groups[v]; group.size > 1;) {
        const auto lies_in = [&](runtime::RankGroup ranks, std::int64_t u) {
          return ranks.contains({static_cast<int>(u * size_ / firsts.back())});
        };
        const bool is_early = lies_in(group.first_half(), firsts[rank_] + static_cast<std::int64_t>(v));
        if (!is_early && std::ranges::any_of(around, [&](int u) { return lies_in(group.first_half(), u); })) break;
        group = is_early ? group.first_half() : group.second_half();
      }
    }
    return groups;
  }

 private:
  void deliver(const Posted& sent, std::span<std::byte> room) {
    if (room.size() != sent.bytes.size()) throw runtime::TransportError("a message met a receive of another size");
    std::ranges::copy(sent.bytes, room.begin());
    board_.completed[sent.from].push_back(sent.pending);
  }

  void post(const Posted& own, bool sending) {
    if (own.tag < 0 || own.tag > largest_tag) throw runtime::TransportError("a tag is out of range");
    const std::scoped_lock lock(board_.mutex);
    std::list<Posted>& others = sending ? board_.receives : board_.sends;
    const auto other = std::ranges::find_if(
        others, [&](const Posted& p) { return p.from == own.from && p.to == own.to && p.tag == own.tag; });
    if (other == others.end()) return (sending ? board_.sends : board_.receives).push_back(own);
    const Posted& receipt = sending ? *other : own;
    deliver(sending ? own : *other, receipt.bytes);
    board_.completed[own.to].push_back(receipt.pending);
    others.erase(other);
  }

  Switchboard& board_;
  int rank_;
  int size_;
  bool reach_gpus_;
  int gatherings_ = 0;
};

}  // namespace

void on_threads(int ranks, const std::function<void(const Connect&)>& body, bool reach_gpus) {
  std::mutex mutex;
  std::deque<Switchboard> boards;
  const auto run = [&](int rank) {
    std::size_t connections = 0;
    body([&] {
      const std::scoped_lock lock(mutex);
      if (connections == boards.size()) boards.emplace_back();
      return std::make_unique<ThreadTransport>(boards[connections++], rank, ranks, reach_gpus);
    });
  };
  std::vector<std::jthread> threads;
  threads.reserve(ranks);
  for (int rank = 0; rank < ranks; ++rank) threads.emplace_back(run, rank);
  threads.clear();
  for (const Switchboard& board : boards) {
    if (!board.sends.empty() || !board.receives.empty()) throw runtime::TransportError("a message was left behind");
  }
}

}  // namespace sluice::support
