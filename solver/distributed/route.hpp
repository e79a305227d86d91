// Brings chosen elements of the ranks' arrays straight to the ranks that want them.
#pragma once

#include <functional>

#include "core/loops.hpp"
#include "factor/devices.hpp"
#include "sluice/runtime/communicator.hpp"

namespace sluice::distributed {

/// Single elements of an array.
template <class Place>
struct Picks {
  Array<Place> places;

  explicit Picks(const std::vector<Place>& list = {}) : places(list.begin(), list.end()) {}

  Offset size() const { return std::ssize(places); }
  template <class T>
  void gather(runtime::Runtime& rt, const T* from, T* to) const {
    for_each_index(rt, size(), [&](Offset k) { to[k] = from[places[k]]; });
  }
  template <class T>
  void scatter(runtime::Runtime& rt, const T* from, T* to) const {
    for_each_index(rt, size(), [&](Offset k) { to[places[k]] = from[k]; });
  }
};

/// Runs of neighbouring elements.
struct Runs {
  Array<Offset> starts = {0};  ///< Of each run, once they are gathered.
  Array<Offset> sources;

  /// Appends a run, or lengthens the last.
  void add(Offset source, Offset length) {
    if (!sources.empty() && sources.back() + (size() - starts.end()[-2]) == source) {
      starts.back() += length;
    } else {
      sources.push_back(source);
      starts.push_back(size() + length);
    }
  }

  Offset size() const { return starts.back(); }
  template <class T>
  void gather(runtime::Runtime& rt, const T* from, T* to) const {
    for_each_row(rt, starts,
                 [&](Index k) { std::copy_n(from + sources[k], starts[k + 1] - starts[k], to + starts[k]); });
  }
};

/// What each rank has chosen of the others' arrays and of its own, as `Picks` or `Runs`. It gets these elements one
/// after the other, by the ranks that have them. All ranks make each call, in a run of the communicator.
template <class Choice>
class Route {
 public:
  /// `wanted` has a list for each rank, and that rank makes its `Choice` of it with `resolve`.
  template <class Want, class Resolve>
  Route(runtime::Communicator& comm, std::vector<std::vector<Want>> wanted, Resolve resolve) : comm_(comm) {
    for (int rank = 0; rank < comm.size(); ++rank) {
      if (!wanted[rank].empty()) sources_.push_back({rank, std::ssize(wanted[rank])});
      comm.post(std::move(wanted[rank]), rank);
    }
    for (int rank = 0; rank < comm.size(); ++rank) {
      const std::vector<Want> list = comm.take<Want>(rank);
      if (rank == comm.rank()) own_ = resolve(list);
      if (rank != comm.rank() && !list.empty()) readers_.push_back({rank, resolve(list)});
    }
  }
  template <class Place>
  Route(runtime::Communicator& comm, std::vector<std::vector<Place>> wanted)
      : Route(comm, std::move(wanted), [](const std::vector<Place>& places) { return Choice(places); }) {}

  /// Fills each column of `to` with the chosen elements of that of `from`. Only the strides of their rows count.
  template <class T>
  void fetch(kernels::ConstView<T> from, View<T> to) const {
    runtime::Runtime& rt = comm_.runtime();
    for (const auto& [rank, choice] : readers_) {
      send<T>(rank, choice.size(), to.cols,
              [&, &chosen = choice](Index j, T* part) { chosen.gather(rt, from.column(j), part); });
    }
    for (const Source& source : sources_) {
      if (source.rank != comm_.rank()) {
        to.data += receive<T>(source.rank, to.cols,
                              [&](Index j, const T* part, Offset size) { copy(part, size, to.column(j)); });
        continue;
      }
      for (Index j = 0; j < to.cols; ++j) own_.gather(rt, from.column(j), to.column(j));
      to.data += own_.size();
    }
  }
  /// The same for one array.
  template <class T>
  void fetch(const T* from, T* to) const {
    fetch<T>({from, 0, 1, 0}, {to, 0, 1, 0});
  }

  /// The way back, for `Picks`.
  template <class T>
  void put_back(kernels::ConstView<T> from, View<T> to) const {
    runtime::Runtime& rt = comm_.runtime();
    View<const T> own = from;
    for (const Source& source : sources_) {
      if (source.rank == comm_.rank()) {
        own = from;
      } else {
        send<T>(source.rank, source.size, to.cols, [&](Index j, T* part) { copy(from.column(j), source.size, part); });
      }
      from.data += source.size;
    }
    for (Index j = 0; j < to.cols; ++j) own_.scatter(rt, own.column(j), to.column(j));
    for (const Reader& reader : readers_) {
      receive<T>(reader.rank, to.cols,
                 [&](Index j, const T* part, Offset) { reader.choice.scatter(rt, part, to.column(j)); });
    }
  }

 private:
  struct Source {
    int rank;
    Offset size;  ///< Of the list that it was sent.
  };
  struct Reader {
    int rank;
    Choice choice;
  };

  template <class T>
  void copy(const T* from, Offset size, T* to) const {
    runtime::parallel_chunks(comm_.runtime(), size, 4 * light_grain,
                             [&](Offset begin, Offset end) { std::copy(from + begin, from + end, to + begin); });
  }

  template <class T, class Fill>
  void send(int to, Offset size, Index columns, Fill fill) const {
    const Data<T> message = comm_.runtime().template create<T>(size * columns);
    runtime::Acquired<T> room = runtime::acquire(message, runtime::Mode::write);
    for (Index j = 0; j < columns; ++j) fill(j, room.data() + j * size);
    room.release();
    comm_.send(message, to);
    comm_.poll();
  }

  /// Returns the size of a column.
  template <class T, class Use>
  Offset receive(int from, Index columns, Use use) const {
    const runtime::Acquired<T> message = comm_.await(comm_.template receive<T>(from));
    const Offset size = std::ssize(message) / columns;
    for (Index j = 0; j < columns; ++j) use(j, message.data() + j * size, size);
    return size;
  }

  runtime::Communicator& comm_;
  std::vector<Source> sources_;
  std::vector<Reader> readers_;
  Choice own_;
};

/// For arrays that are cut into blocks, of which rank r has the one from firsts[r] on: the places in each block of
/// these ascending places in the whole.
template <class Place>
std::vector<std::vector<Place>> by_blocks(std::span<const Place> places, std::span<const Place> firsts) {
  std::vector<std::vector<Place>> lists(firsts.size());
  for (std::size_t rank = 0; const Place place : places) {
    while (rank + 1 < firsts.size() && firsts[rank + 1] <= place) ++rank;
    lists[rank].push_back(place - firsts[rank]);
  }
  return lists;
}

}  // namespace sluice::distributed
