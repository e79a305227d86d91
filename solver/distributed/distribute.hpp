// The leader's end of a distributed factorization.
#pragma once

#include "distributed/rank_matrix.hpp"
#include "distributed/team.hpp"

namespace sluice::distributed {

/// How many of the team's ranks have enough to do with this tree; 1 without a team. `target` is that of one rank.
int ranks_to_use(Team* team, const AssemblyTree& tree, bool complex, const Target& target);

/// The multifrontal method across ranks, each of which also has its rows of the matrix. It is made and used by the
/// leader, while the others follow. Arrays that are `in_blocks` are those of `Team::hold`, and are not passed here.
template <class T>
class Distributed final : public Factorization<T> {
 public:
  /// Keeps a reference to `team`, and to the starts of `pattern`. The tree needs no index maps.
  Distributed(Team& team, const SparseRows& pattern, AssemblyTree tree, Scaling scaling, const Target& target,
              bool mixed_precision);
  /// The same for ranks that hold their own plans, of so many flops in all, with every pivot on the diagonal.
  Distributed(Team& team, std::span<const Offset> starts, Symmetry symmetry, double flops, Scaling scaling,
              const Target& target, bool mixed_precision);

  /// An empty handle stands for the values that the ranks have.
  FactorCounts factor(const Data<T>& values, const FactorRequest& request) override;
  /// Submits no tasks: x is there when it returns.
  void solve(TaskGroup& group, const Data<T>& b, const Data<T>& x, Index columns, bool transposed) override;
  Determinant<T> determinant() override;
  PivotSigns signs() override;
  SharedSupernodes<T> supernodes(Wanted wanted) override;
  /// Of the rank that needs most.
  Offset peak_host_bytes() const override { return footprint_.host; }
  Offset peak_device_bytes() const override { return footprint_.device; }

  ValueFindings take_values(Origin origin, const T* values);
  /// Fills in the columns and the values of the whole matrix.
  void gather_matrix(std::span<Index> cols, std::span<T> values);

  /// These are the work of a `RankLadder`.
  std::optional<Accuracy> solve_and_check(Origin origin, const T* b, T* x, Index columns, Operation operation,
                                          Aims aims);
  bool confirm() { return ask<int>(command(Kind::confirm)) != 0; }
  bool trust_signs() { return ask<int>(command(Kind::trust_signs)) != 0; }

  void apply(Origin origin, const T* b, T* x, Index columns, Operation operation);
  double estimate(Estimate what, const T* b, const T* x, Index columns, Operation operation);

 private:
  using Kind = Command::Kind;

  /// Makes the ranks drop their factors, also when the constructor throws.
  struct Lease {
    Team& team;
    int number = team.enlist();
    ~Lease() { team.retire(number); }
  };

  Command command(Kind kind, Origin origin = Origin::on_leader) const {
    return {.kind = kind, .factors = lease_.number, .origin = origin};
  }
  void create(Origin origin, bool rows_are_cols, const Target& target, const std::function<void()>& hand_out);
  Holding holding(const T* given, T* x = nullptr) const { return {.starts = starts_, .given = given, .x = x}; }
  /// Returns the answer that all ranks have found together.
  template <class Answer>
  Answer ask(const Command& question, const Holding& own = {}) {
    Answer answer{};
    team_.command(question, {.after = [&] { answer = comm_.take<Answer>(leader).front(); }, .holding = own});
    return answer;
  }
  /// Calls `add` with each rank's answer.
  template <class Answer, class Add>
  std::function<void()> for_each_answer(Add add);

  Team& team_;
  runtime::Communicator& comm_;
  const Lease lease_;
  const std::span<const Offset> starts_;
  const Symmetry symmetry_;
  const Scaling scaling_;
  const bool is_mixed_;
  int working_ranks_ = 0;
  bool turns_sign_ = false;  ///< See `Cutter`.
  double planned_flops_ = 0;
  Footprint footprint_;
};

/// `Devices::start_gpus`, on the team's other ranks too if there is one.
template <class T>
void start_gpus(Team* team, Devices<T>& devices, Offset entries);

}  // namespace sluice::distributed
