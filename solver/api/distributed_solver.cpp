// The public class. It gathers the caller's row blocks on the leader, whose solver is the ordinary one.
#include <fmt/core.h>

#include <numeric>

#include "api/guarded.hpp"
#include "api/settings.hpp"
#include "distributed/rows.hpp"
#include "distributed/team.hpp"
#include "sluice/distributed.hpp"
#include "stored/files.hpp"
#include "uses/extended_solver.hpp"

namespace sluice {
namespace {

using distributed::leader;

void require_that(bool holds, const std::string& rule) {
  if (!holds) throw Error(Failure::bad_input, rule);
}

/// What a rank has of the matrix.
struct Extent {
  Offset order;
  Offset rows;
  Offset entries;
};

std::vector<Offset> widened(Indices indices) {
  std::vector<Offset> list(indices.size());
  for (std::size_t k = 0; k < list.size(); ++k) list[k] = indices[k];
  return list;
}

/// Calls `visit` with each member, for its bytes to be sent or received.
template <class Visit>
void for_each_member(Statistics& s, Visit visit) {
  [&](auto&... members) { (visit(members), ...); }(
      s.order, s.entries, s.method, s.ordering, s.matched, s.mixed_precision, s.threads, s.gpus, s.forecast,
      s.factor_entries, s.factor_flops, s.gpu_flop_share, s.delayed_pivots, s.gpu_note, s.symmetric);
}

}  // namespace

template <class T>
class DistributedSolver<T>::Implementation {
 public:
  Implementation(std::unique_ptr<runtime::Transport> transport, Options options)
      : transport_(std::move(transport)), team_(*transport_, runtime_config(options)), comm_(team_.comm()) {
    team_.together([&] {
      require_that(!options.arrays_on_gpu, "a solver on several ranks takes its arrays from the host");
      if (comm_.rank() == leader)
        solver_ = std::make_unique<ExtendedSolver<T>>(team_.runtime(), options, kernels::make_cuda_kernels<T>, &team_);
    });
  }

  void analyze(std::int64_t order, Indices starts, Indices cols, std::span<const T> values,
               Pattern::Symmetry symmetry) {
    std::vector<Offset> all_starts = {0};
    std::vector<Offset> all_cols;
    std::vector<Extent> extents;
    const Extent own{order, std::max<Offset>(static_cast<Offset>(starts.size()) - 1, 0),
                     static_cast<Offset>(cols.size())};
    team_.together([&] {
      require_that(starts.size() == 0 ? own.entries == 0 : starts[0] == 0 && starts[own.rows] == own.entries,
                   "the starts of a block of rows go from 0 to its number of entries");
      require_that(std::ssize(values) == own.entries,
                   fmt::format("there are {} values for {} entries", values.size(), own.entries));
      comm_.post(std::vector{own}, leader);
      comm_.post(widened(starts), leader);
      comm_.post(widened(cols), leader);
      if (comm_.rank() != leader) return;
      for (int rank = 0; rank < comm_.size(); ++rank) {
        const Extent& extent = extents.emplace_back(comm_.take<Extent>(rank).front());
        require_that(extent.order == order,
                     fmt::format("the order is {} on rank 0, but {} on rank {}", order, extent.order, rank));
        const std::vector<Offset> more = comm_.take<Offset>(rank);
        for (Offset i = 1; i <= extent.rows; ++i) all_starts.push_back(std::ssize(all_cols) + more[i]);
        std::ranges::copy(comm_.take<Offset>(rank), std::back_inserter(all_cols));
      }
      require_that(std::ssize(all_starts) - 1 == order,
                   fmt::format("the ranks have {} rows in all, but the order is {}", all_starts.size() - 1, order));
    });
    own_ = own;
    extents_ = std::move(extents);
    const std::vector<T> all = gather_values(values);
    lead([&] { solver_->analyze(Pattern::csr(order, all_starts, all_cols).triangle_of(symmetry), all); });
  }

  void factor(std::span<const T> values, bool reuse_pivots) {
    const std::vector<T> all = gather_values(values);
    lead([&] { solver_->factor(all, reuse_pivots); });
  }

  Accuracy solve(std::span<const T> b, std::span<T> x, Operation operation) {
    accuracy_ = {};
    std::vector<T> all = gather_vectors(b, x.size());
    std::exception_ptr inaccurate;
    try {
      lead([&] { solver_->solve(all, all, {operation}); });
    } catch (const Error& error) {
      if (error.failure() != Failure::inaccurate) throw;
      inaccurate = std::current_exception();
    }
    team_.together([&] {
      scatter_vectors(all, x);
      if (solver_) accuracy_ = solver_->accuracy();
      share(accuracy_);
    });
    if (inaccurate) std::rethrow_exception(inaccurate);
    return accuracy_;
  }

  void apply(std::span<const T> b, std::span<T> x, Operation operation) {
    std::vector<T> all = gather_vectors(b, x.size());
    lead([&] { solver_->apply(all, all, {operation}); });
    team_.together([&] { scatter_vectors(all, x); });
  }

  void save(const std::string& path) {
    lead([&] { stored::write_file(path, [&](const ByteSink& sink) { solver_->save(sink); }); });
  }

  std::vector<T> schur(Indices keep) {
    std::vector<T> matrix;
    lead([&] { matrix = solver_->schur(keep); });
    return matrix;
  }

  /// The leader's answer, on all ranks.
  template <class Answer, class Owner>
  Answer ask(Answer (Owner::*question)()) {
    Answer answer{};
    lead([&] { answer = (*solver_.*question)(); });
    team_.together([&] { share(answer); });
    return answer;
  }

  const Accuracy& accuracy() const { return accuracy_; }
  const Statistics& statistics() const { return statistics_; }

 private:
  void lead(const std::function<void()>& work) {
    try {
      team_.lead(work);
    } catch (const Error& error) {
      // These two reach all ranks alike, and the work may have replaced the factors on its way to them.
      if (error.failure() == Failure::inaccurate || error.failure() == Failure::singular) share_statistics();
      throw;
    }
    share_statistics();
  }

  void share_statistics() {
    team_.together([&] {
      if (solver_) statistics_ = solver_->statistics();
      for_each_member(statistics_, [this](auto& member) { this->share(member); });
    });
  }

  template <class U>
  void share(U& value) {
    std::vector<char> bytes;
    if constexpr (std::is_same_v<U, std::string>) {
      bytes.assign(value.begin(), value.end());
    } else {
      bytes.assign(reinterpret_cast<const char*>(&value), reinterpret_cast<const char*>(&value + 1));
    }
    if (comm_.rank() == leader) {
      for (int rank = 1; rank < comm_.size(); ++rank) comm_.post(bytes, rank);
      return;
    }
    bytes = comm_.take<char>(leader);
    if constexpr (std::is_same_v<U, std::string>) {
      value.assign(bytes.begin(), bytes.end());
    } else {
      std::ranges::copy(bytes, reinterpret_cast<char*>(&value));
    }
  }

  const Extent& analyzed() const {
    if (!own_) throw Error(Failure::bad_input, "no matrix has been analyzed: call analyze first");
    return *own_;
  }

  std::vector<T> gather_values(std::span<const T> values) {
    std::vector<T> all;
    team_.together([&] {
      const Offset entries = analyzed().entries;
      require_that(std::ssize(values) == entries,
                   fmt::format("there are {} values for {} entries", values.size(), entries));
      comm_.post(std::vector<T>(values.begin(), values.end()), leader);
      for (int rank = 0; rank < count(extents_); ++rank)
        std::ranges::copy(comm_.take<T>(rank), std::back_inserter(all));
    });
    return all;
  }

  std::vector<T> gather_vectors(std::span<const T> b, std::size_t x_size) {
    std::vector<T> all;
    team_.together([&] {
      const auto [order, rows, entries] = analyzed();
      require_that(rows == 0 ? b.empty() : b.size() % rows == 0,
                   fmt::format("b has {} entries, which is no multiple of the {} rows", b.size(), rows));
      require_that(x_size == b.size(), fmt::format("x has {} entries, but b has {}", x_size, b.size()));
      comm_.post(std::vector<T>(b.begin(), b.end()), leader);
      std::vector<std::vector<T>> blocks(extents_.size());
      std::size_t size = 0;
      for (int rank = 0; rank < count(extents_); ++rank) size += (blocks[rank] = comm_.take<T>(rank)).size();
      all.resize(order == 0 ? 0 : size / order * order);
      for_each_block(all, [&](int rank, View<T> block) {
        require_that(std::ssize(blocks[rank]) == Offset{block.rows} * block.cols,
                     "the ranks differ in their numbers of right-hand sides");
        for (Index j = 0; j < block.cols; ++j)
          std::copy_n(blocks[rank].data() + Offset{j} * block.rows, block.rows, block.column(j));
      });
    });
    return all;
  }

  void scatter_vectors(std::vector<T>& all, std::span<T> x) {
    for_each_block(all, [&](int rank, View<T> block) { comm_.post(distributed::rows_of(block), rank); });
    std::ranges::copy(comm_.take<T>(leader), x.begin());
  }

  /// On the leader: each rank's rows of the whole vectors.
  template <class Visit>
  void for_each_block(std::vector<T>& all, Visit visit) const {
    const auto order = static_cast<Index>(analyzed().order);
    const View<T> whole = packed(all.data(), order, order == 0 ? 0 : static_cast<Index>(all.size() / order));
    for (int rank = 0, first = 0; rank < count(extents_); first += extents_[rank++].rows) {
      visit(rank, whole.row_range(whole.empty() ? 0 : first, (whole.empty() ? 0 : first) + extents_[rank].rows));
    }
  }

  const std::unique_ptr<runtime::Transport> transport_;
  distributed::Team team_;
  runtime::Communicator& comm_;
  std::unique_ptr<ExtendedSolver<T>> solver_;  ///< On the leader, like `extents_`.
  std::vector<Extent> extents_;
  std::optional<Extent> own_;
  Statistics statistics_;
  Accuracy accuracy_;
};

template <class T>
DistributedSolver<T>::DistributedSolver(const std::function<std::unique_ptr<runtime::Transport>()>& connect,
                                        Options options)
    : implementation_(guarded([&] { return std::make_unique<Implementation>(connect(), std::move(options)); })) {}

template <class T>
DistributedSolver<T>::DistributedSolver(DistributedSolver&&) noexcept = default;
template <class T>
DistributedSolver<T>& DistributedSolver<T>::operator=(DistributedSolver&&) noexcept = default;
template <class T>
DistributedSolver<T>::~DistributedSolver() = default;

template <class T>
void DistributedSolver<T>::analyze(std::int64_t order, Indices starts, Indices cols, std::span<const T> values,
                                   Pattern::Symmetry symmetry) {
  guarded([&] { implementation_->analyze(order, starts, cols, values, symmetry); });
}

template <class T>
void DistributedSolver<T>::factor(std::span<const T> values) {
  guarded([&] { implementation_->factor(values, false); });
}

template <class T>
void DistributedSolver<T>::refactor(std::span<const T> values) {
  guarded([&] { implementation_->factor(values, true); });
}

template <class T>
Accuracy DistributedSolver<T>::solve(std::span<const T> b, std::span<T> x, Operation operation) {
  return guarded([&] { return implementation_->solve(b, x, operation); });
}

template <class T>
void DistributedSolver<T>::apply(std::span<const T> b, std::span<T> x, Operation operation) {
  guarded([&] { implementation_->apply(b, x, operation); });
}

template <class T>
void DistributedSolver<T>::save(const std::string& path) {
  guarded([&] { implementation_->save(path); });
}

template <class T>
std::vector<T> DistributedSolver<T>::schur(Indices keep) {
  return guarded([&] { return implementation_->schur(keep); });
}

template <class T>
double DistributedSolver<T>::condition_estimate() {
  return guarded([&] { return implementation_->ask(&ExtendedSolver<T>::condition_estimate); });
}

template <class T>
Determinant<T> DistributedSolver<T>::determinant() {
  return guarded([&] { return implementation_->ask(&ExtendedSolver<T>::determinant); });
}

template <class T>
Form DistributedSolver<T>::form() {
  return guarded([&] { return implementation_->ask(&ExtendedSolver<T>::form); });
}

template <class T>
Inertia DistributedSolver<T>::inertia() {
  return guarded([&] { return implementation_->ask(&ExtendedSolver<T>::inertia); });
}

template <class T>
const Accuracy& DistributedSolver<T>::accuracy() const {
  return implementation_->accuracy();
}

template <class T>
const Statistics& DistributedSolver<T>::statistics() const {
  return implementation_->statistics();
}

#define SLUICE_INSTANTIATE(T) template class DistributedSolver<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
