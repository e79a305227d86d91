// The messages of a shared front's assembly. Each rank sends each other what it holds of the children and falls to
// that rank: first the indices, and then the values. The addends that result are in the order of their senders.
//
// The values go in stages, from the front's first columns to its last, and only two stages are on their way at a time.
// So the first panels are factored, and their tiles updated, while the rest is still being assembled.
#include <queue>

#include "distributed/shared_front.hpp"

namespace sluice::distributed {
namespace {

/// There are as many stages as leave each message about so many values.
constexpr Offset message_entries = 1 << 16;
constexpr Offset most_stages = 64;

/// Some rows, or columns, of an addend: a range in the list of all picks.
struct Pick {
  Offset first = 0;
  Index size = 0;
};

/// The rows and columns of an addend that go to one rank.
template <class T>
struct Cutting {
  Block<T> block;
  Pick rows;
  Pick cols;

  Offset entries() const { return Offset{rows.size} * cols.size; }

  /// Copies them to `out`. `picks` is on the host, and `device_picks` is the same where the kernels are.
  void pack(TileKernels<T>& kernels, View<T> from, const Index* picks, const Index* device_picks, T* out) const {
    const View<T> to = packed(out, rows.size, cols.size);
    if (rows.size == block.rows) return kernels.copy(from, to, device_picks + cols.first);
    const Index* wanted = picks + cols.first;
    for (Index begin = 0, end = 1; begin < cols.size; begin = end++) {
      while (end < cols.size && wanted[end] == wanted[end - 1] + 1) ++end;
      const kernels::ChildVectors<T> run{to.col_range(begin, end), device_picks + rows.first};
      kernels.send_vectors(from.col_range(wanted[begin], wanted[end - 1] + 1), {&run, 1});
    }
  }
};

template <class T>
class Exchange {
  /// The values that go to one rank in one stage.
  struct Message {
    int to;
    std::vector<Cutting<T>> cuttings{};
    Offset entries = 0;
  };

 public:
  Exchange(const Rank<T>& rank, const LargeFront<T>& front, const Addends<T>& own)
      : rank_(rank), front_(front), layout_(front.layout), grid_(layout_.grid()), own_(own) {
    Offset entries = 0;
    for (const auto& addend : own.list) entries += Offset{addend.block.rows} * addend.block.cols;
    stages_.resize(std::clamp<Offset>(entries / grid_.size() / message_entries, 1, most_stages));
    for (const auto& [block, row_map, col_map] : own.list) {
      rows_for_.push_back(pick(layout_.rows(), row_map, block.rows, 1));
      cols_for_.push_back(pick(layout_.cols(), col_map, block.cols, count(stages_)));
    }
    picks_handle_ = adopt(rank.comm.runtime(), *picks_);
  }

  /// With a single row of ranks, a rank's own addends need no copy: the kernels skip the columns that are not theirs.
  Addends<T> run() && {
    const auto stays = [&](int other) { return other == rank_.comm.rank() && grid_.rows == 1; };
    for (int k = 1; k <= grid_.size(); ++k) {  // each rank starts with another, so that they do not queue at one
      const int to = grid_.first + (rank_.comm.rank() - grid_.first + k) % grid_.size();
      if (!stays(to)) announce(to);
    }
    send_values();
    for (const int from : grid_.ranks()) stays(from) ? keep() : receive(from);
    return std::move(result_);
  }

 private:
  /// Sorts an addend's rows, or columns, by their stage and then by the line that they go to. Returns the pick of each.
  std::vector<Pick> pick(const Axis& axis, Offset map, Index size, Index stages) {
    std::vector<Pick> picks(stages * axis.positions.size());
    const auto pick_of = [&](Index i) -> Pick& {
      const Offset position = own_.maps[map + i];
      return picks[position * stages / layout_.order() * count(axis.positions) + axis.places[position].line];
    };
    for (Index i = 0; i < size; ++i) ++pick_of(i).size;
    Offset end = std::ssize(*picks_);
    for (Pick& each : picks) each = {std::exchange(end, end + each.size), 0};
    picks_->resize(end);
    for (Index i = 0; i < size; ++i) {
      Pick& chosen = pick_of(i);
      (*picks_)[chosen.first + chosen.size++] = i;
    }
    return picks;
  }

  /// Plans the messages to a rank, and sends their indices. Those of a message are its number of blocks, and for each
  /// block its numbers of rows and of columns, and then where these go on the receiver.
  void announce(int to) {
    std::vector<Index> indices;
    const auto list = [&](Pick chosen, const Axis& axis, Offset map) {
      for (Index k = 0; k < chosen.size; ++k)
        indices.push_back(axis.places[own_.maps[map + (*picks_)[chosen.first + k]]].index);
    };
    for (Index stage = 0; stage < count(stages_); ++stage) {
      Message message{to};
      const std::size_t head = indices.size();
      for (Index a = 0; a < count(own_.list); ++a) {
        const Pick rows = rows_for_[a][grid_.row_of(to)];
        const Pick cols = cols_for_[a][stage * grid_.cols + grid_.col_of(to)];
        if (rows.size == 0 || cols.size == 0) continue;
        if (message.cuttings.empty()) indices.push_back(0);
        ++indices[head];
        indices.insert(indices.end(), {rows.size, cols.size});
        list(rows, layout_.rows(), own_.list[a].row_map);
        list(cols, layout_.cols(), own_.list[a].col_map);
        message.entries += message.cuttings.emplace_back(Cutting<T>{own_.list[a].block, rows, cols}).entries();
      }
      if (message.entries > 0) stages_[stage].push_back(std::move(message));
    }
    rank_.comm.post(std::move(indices), to);
  }

  /// Packing a message waits until one from two stages before has left, as if it took over its room.
  void send_values() {
    std::array<std::vector<Data<T>>, 2> sent;
    for (std::size_t turn = 0; std::vector<Message> & stage : stages_) {
      if (stage.empty()) continue;
      std::vector<Data<T>>& now = sent[turn++ % 2];
      const std::vector<Data<T>> earlier = std::exchange(now, {});
      for (Message& message : stage) {
        const Data<T> values = message_of(message.entries);
        const bool leaves = message.to != rank_.comm.rank();
        pack(std::move(message.cuttings), values,
             leaves && now.size() < earlier.size() ? earlier[now.size()] : Data<T>());
        leaves ? rank_.comm.send(now.emplace_back(values), message.to, rank_.place()) : own_messages_.push(values);
      }
    }
  }

  Data<T> message_of(Offset size) const { return rank_.devices.create(size, {.pinned = rank_.gpu != none}); }

  void pack(std::vector<Cutting<T>> cuttings, const Data<T>& values, const Data<T>& earlier) const {
    Task task{.name = "pack", .data = {write(values), write(earlier), read(picks_handle_)}, .priority = 1};
    for (const Cutting<T>& cutting : cuttings) add_access(task.data, read(cutting.block.data));
    rank_.submit(moving<T>(std::move(task), 2.0 * static_cast<double>(values.size())),
                 [values, cuttings = std::move(cuttings), picks = picks_, handle = picks_handle_](
                     TaskContext& c, TileKernels<T>& kernels) {
                   for (T* next = c[values]; const Cutting<T>& cutting : cuttings) {
                     cutting.pack(kernels, cutting.block.in(c), picks->data(), c[handle],
                                  std::exchange(next, next + cutting.entries()));
                   }
                 });
  }

  void receive(int from) {
    std::vector<Index>& maps = result_.maps;
    Offset k = std::ssize(maps);
    append(maps, rank_.comm.template take<Index>(from));
    while (k < std::ssize(maps)) {
      const std::size_t first = result_.list.size();
      Offset size = 0;
      for (Index blocks = maps[k++]; blocks > 0; --blocks, k += 2 + maps[k] + maps[k + 1]) {
        result_.list.push_back({{{}, size, maps[k], maps[k], maps[k + 1]}, k + 2, k + 2 + maps[k]});
        size += Offset{maps[k]} * maps[k + 1];
      }
      const bool own = from == rank_.comm.rank();
      const Data<T> values = own ? own_messages_.front() : message_of(size);
      own ? own_messages_.pop() : rank_.comm.receive(values, from, rank_.place());
      for (auto& addend : std::span(result_.list).subspan(first)) addend.block.data = values;
    }
  }

  void keep() {
    std::vector<Index>& maps = result_.maps;
    for (const auto& [block, row_map, col_map] : own_.list) {
      result_.list.push_back({block, std::ssize(maps), std::ssize(maps) + block.rows});
      append(maps, std::span(own_.maps).subspan(row_map, block.rows));
      for (const Index position : std::span(own_.maps).subspan(col_map, block.cols)) {
        const Axis::Place place = layout_.cols().places[position];
        maps.push_back(place.line == front_.col ? place.index : none);
      }
    }
  }

  const Rank<T>& rank_;
  const LargeFront<T>& front_;
  const Layout& layout_;
  const Grid& grid_;
  const Addends<T>& own_;
  std::vector<std::vector<Pick>> rows_for_;  ///< For each own addend, and each line.
  std::vector<std::vector<Pick>> cols_for_;  ///< The same for each stage and line.
  std::vector<std::vector<Message>> stages_;
  std::shared_ptr<std::vector<Index>> picks_ = std::make_shared<std::vector<Index>>();
  Data<Index> picks_handle_;
  std::queue<Data<T>> own_messages_;  ///< From this rank to itself.
  Addends<T> result_;
};

}  // namespace

template <class T>
Addends<T> exchange_addends(const Rank<T>& rank, const LargeFront<T>& front, const Addends<T>& own) {
  return Exchange<T>(rank, front, own).run();
}

#define SLUICE_INSTANTIATE(T) \
  template Addends<T> exchange_addends(const Rank<T>&, const LargeFront<T>&, const Addends<T>&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::distributed
