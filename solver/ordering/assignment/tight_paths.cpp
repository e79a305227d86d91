#include "ordering/assignment/state.hpp"
#include "sluice/runtime/scope.hpp"

namespace sluice::assignment {
namespace {

/// Depth-first searches that share their marks.
class Sweep {
 public:
  Sweep(State& state, bool backwards) : state_(state), backwards_(backwards), visited_(state.pattern->order(), false) {}

  void search_from(Index source) {
    path_.assign(1, {source, 0});
    while (!path_.empty()) {
      if (Index col = path_.back().tried == 0 ? state_.free_tight_column(path_.back().row) : none; col != none) {
        visited_[col] = true;
        for (auto step = path_.rbegin(); step != path_.rend(); ++step) col = state_.match(step->row, col);
        return;
      }
      const Index col = next_tight_column(path_.back());
      if (col == none) {
        path_.pop_back();
      } else {
        visited_[col] = true;
        path_.push_back({state_.row_of_col[col], 0});
      }
    }
  }

 private:
  /// A row on the path, and how many of its entries have been tried.
  struct Step {
    Index row;
    Index tried;
  };

  Index next_tight_column(Step& step) const {
    const SparseRows& pattern = *state_.pattern;
    const Offset begin = pattern.starts[step.row];
    const Offset end = pattern.starts[step.row + 1];
    while (step.tried < end - begin) {
      const Offset k = backwards_ ? end - 1 - step.tried++ : begin + step.tried++;
      if (!visited_[pattern.cols[k]] && state_.is_tight(step.row, k)) return pattern.cols[k];
    }
    return none;
  }

  State& state_;
  bool backwards_;
  std::vector<bool> visited_;
  std::vector<Step> path_;
};

}  // namespace

void follow_tight_paths(State& state, bool backwards) {
  Sweep sweep(state, backwards);
  for (const Index row : state.free_rows) {
    runtime::checkpoint();
    sweep.search_from(row);
  }
  state.drop_matched_rows();
}

}  // namespace sluice::assignment
