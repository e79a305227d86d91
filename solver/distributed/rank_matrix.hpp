// A rank's part of the matrix, with its values. All ranks make each call, in a run of the communicator.
#pragma once

#include "distributed/equations.hpp"
#include "distributed/route.hpp"
#include "solve/stored_matrix.hpp"

namespace sluice::distributed {

/// What the ranks find out about new values.
struct ValueFindings {
  bool are_finite = true;
  bool have_symmetry = true;  ///< A no may be wrong: a rank sees only part of a ghost's row, and so allows less.
  DiagonalSigns diagonal{};   ///< For a Hermitian form. A misfit is not named, and stands as 0.
};

template <class T>
class RankMatrix {
 public:
  /// `pinned` is for values that go on to a GPU.
  RankMatrix(runtime::Communicator& comm, Equations equations, Index order, bool pinned);

  Index size() const { return size_; }
  /// The matrix's numbers of the rank's own.
  std::span<const Index> rows() const { return std::span(rows_).first(size_); }
  std::span<const Index> cols() const { return std::span(cols_).first(size_); }
  /// These have the ghosts too, and need no other rank.
  const SparseRows& pattern() const { return pattern_; }
  const Scaling& scaling() const { return scaling_; }
  const Data<T>& values() const { return local_.values; }

  /// `fetch` writes the values of the rank's own rows, in the matrix's order.
  void take_values(const std::function<void(T*)>& fetch);
  ValueFindings inspect(Symmetry symmetry);
  /// See `sluice::equilibrates`.
  bool is_equilibrated();
  /// Whether values that have passed `inspect` are known to pass `StoredMatrix::require` too.
  bool is_hermitian();
  /// Sends the leader the rank's own rows.
  void send_rows() const;

  /// The matrix or its transpose, of which the rank has its own rows.
  class Side final : public HostMatrix<T> {
   public:
    Side(RankMatrix& owner, bool transposed, const Array<Home>& ghosts);

    /// Several at once. The columns of x have room for the ghosts, which this fills in. `last_x` may be empty.
    std::vector<ResidualNorms> residuals(View<const T> b, View<T> x, View<const T> last_x, View<T> r) const;

    void add_up(std::span<double> numbers) const override;
    double largest(double own) const override;
    Elements row_elements() const override { return elements(transposed_); }
    Elements col_elements() const override { return elements(!transposed_); }
    Index row_length(Index i) const override { return local().row_length(i); }
    ResidualNorms residual(std::span<const T> b, std::span<const T> x, std::span<T> r, const T* last_x) const override;
    Array<double> row_sizes(std::span<const T> b, std::span<const T> x) const override;
    Array<double> row_sums() const override;
    StoredMatrix<T>* whole() override { return nullptr; }

   private:
    const StoredMatrix<T>& local() const { return transposed_ ? owner_.local_.transposed() : owner_.local_; }
    Elements elements(bool of_cols) const {
      return {owner_.size_, owner_.order_, (of_cols ? owner_.cols_ : owner_.rows_).data()};
    }
    Array<T> padded(std::span<const T> own) const;

    RankMatrix& owner_;
    const bool transposed_;
    const Route<Picks<Index>> ghosts_;
  };
  Side& side(bool transposed) { return transposed ? transposed_ : plain_; }

 private:
  /// An entry that sorting its row has moved.
  struct Move {
    Offset from;
    Offset to;
  };

  Route<Picks<Offset>> route_for_ghost_rows(const Equations& equations) const;
  void sort_rows();
  DiagonalSigns diagonal_signs();

  runtime::Communicator& comm_;
  const Index order_;
  const Index size_;
  const Array<Index> rows_;
  const Array<Index> cols_;
  const Scaling scaling_;
  SparseRows pattern_;
  std::vector<Move> moves_;
  const Route<Picks<Offset>> ghost_values_;
  StoredMatrix<T> local_;
  Side plain_;
  Side transposed_;
};

/// For the leader, once it has sent its own: fills in the columns and the values of the whole matrix.
template <class T>
void receive_rows(runtime::Communicator& comm, std::span<const Offset> starts, std::span<Index> cols,
                  std::span<T> values);

}  // namespace sluice::distributed
