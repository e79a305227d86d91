// One front of a batch and one right-hand side, as the kernels of the triangular solves see them.
#pragma once

#include "cuda/vectors.cuh"

namespace sluice::kernels::cuda {

template <class T>
struct SolveSite {
  const SolvePass<T>& pass;
  const SolveFront& front;

  Index column;
  Team team;

  __device__ T* work() const { return pass.work + front.slot * pass.columns + Offset{column} * front.order; }
  __device__ const SolveChild& child(Index c) const { return pass.children[front.first_child + c]; }

  __device__ T* border_of(const SolveChild& below) const {
    return pass.work + below.slot * pass.columns + Offset{column} * below.order + below.pivots;
  }

  __device__ void load_own(T* to) const {
    load_column(team, pass.b.column(column), pass.numbering.from(front.first_pivot), front.pivots, front.order, to);
  }

  __device__ void add_children(T* to) const {
    for (Index c = 0, children = front.children; c < children; ++c) {
      const SolveChild below = child(c);
      add_child_column(team, border_of(below), pass.maps + below.first_map, below.order - below.pivots, to);
    }
  }

  /// Divides the pivot rows by the D in the front's panel.
  __device__ void divide(const T* panel, T* y) const {
    const BlockDiagonal<T> d{{panel, front.pivots, front.pivots, front.order}, pass.symmetry};
    for (Index k = team.member(); k < front.pivots; k += team.size()) divide_row(d, k, y);
  }

  /// Many children get a warp each, and few the whole team.
  __device__ void send(const T* from) const {
    const int group = front.children > 32 ? warp_size : team.size();
    for (Index c = team.member() / group; c < front.children; c += team.size() / group) {
      const SolveChild below = child(c);
      T* border = border_of(below);
      const Index* map = pass.maps + below.first_map;
#pragma unroll 4
      for (Index i = team.member() % group; i < below.order - below.pivots; i += group) border[i] = from[map[i]];
    }
  }
};

}  // namespace sluice::kernels::cuda
