// What the files of the C interface share.
#pragma once

#include <algorithm>
#include <array>
#include <cstdio>
#include <limits>

#include "sluice/sluice.h"
#include "untyped_solver.hpp"

struct sluice_solver {  // NOLINT(readability-identifier-naming)
  sluice::bindings::Scalar scalar = sluice::bindings::Scalar::real64;
  sluice::Options options;
  std::unique_ptr<sluice::bindings::UntypedSolver> solver;  ///< Made from the options by the first analysis.
  std::optional<std::vector<std::int64_t>> keep;            ///< If it is set, `schur` stands in for `solver`.
  std::unique_ptr<sluice::bindings::UntypedSchur> schur;
  std::unique_ptr<sluice::bindings::UntypedBatch> batch;        ///< There from its analysis until that of `solver`.
  std::optional<sluice::bindings::UntypedTriangles> extracted;  ///< By `sluice_extract`. A single matrix is `lower`.
  bool is_on_ranks = false;  ///< Then `solver` is that of `sluice_analyze_rows`, and the next two are this rank's.
  std::size_t order = 0, entries = 0;
  std::array<char, 1024> message = {};  ///< Of fixed size, so that reporting a failure cannot fail.
};

namespace sluice::bindings {

inline void require(bool holds, const char* rule) {
  if (!holds) throw Error(Failure::bad_input, rule);
}

template <class T>
T* given(T* pointer, std::size_t size = 1) {
  require(pointer != nullptr || size == 0, "a pointer is null");
  return pointer;
}

inline int status_of(Failure failure) {
  switch (failure) {
    case Failure::bad_input: return SLUICE_BAD_INPUT;
    case Failure::singular: return SLUICE_SINGULAR;
    case Failure::inaccurate: return SLUICE_INACCURATE;
    case Failure::out_of_memory: return SLUICE_OUT_OF_MEMORY;
    case Failure::cancelled: return SLUICE_CANCELLED;
    case Failure::indefinite: return SLUICE_INDEFINITE;
    case Failure::device:
    case Failure::write: break;
  }
  return SLUICE_SYSTEM_FAILURE;
}

/// Runs `work`, and turns whatever it throws into a status and a message.
template <class Work>
int attempt(sluice_solver* handle, Work work) {
  if (handle == nullptr) return SLUICE_BAD_INPUT;
  const auto answer = [&](int status, const char* message) {
    std::snprintf(handle->message.data(), handle->message.size(), "%s", message);
    return status;
  };
  try {
    work();
    return answer(SLUICE_OK, "");
  } catch (const Error& error) {
    return answer(status_of(error.failure()), error.what());
  } catch (const std::bad_alloc&) {
    return answer(SLUICE_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const std::exception& error) {
    return answer(SLUICE_SYSTEM_FAILURE, error.what());
  } catch (...) {
    return answer(SLUICE_SYSTEM_FAILURE, "the progress callback threw an exception");
  }
}

inline UntypedSolver& analyzed(const sluice_solver* handle) {
  require(!handle->keep, "a solver with kept unknowns is for a Schur complement only");
  require(handle->solver != nullptr, "no matrix has been analyzed since the options were set: call sluice_analyze");
  return *handle->solver;
}

inline sluice::Operation operation_of(int operation) {
  require(operation >= SLUICE_PLAIN && operation <= SLUICE_ADJOINT, "the operation is unknown");
  return static_cast<sluice::Operation>(operation);
}

template <class Void>
sluice::bindings::Scalars<Void> vectors(const sluice_solver* handle, int64_t columns, Void* numbers) {
  require(columns >= 0 && columns <= std::numeric_limits<int>::max(), "the number of columns is out of range");
  const std::size_t size = handle->order * columns;
  return {given(numbers, size), size};
}

/// The caller's indices, or a copy of them in `shifted` if they count from 1.
template <class I>
sluice::Indices from_zero(const I* indices, std::size_t size, int base, std::vector<I>& shifted) {
  if (base == 0) return {given(indices, size), size};
  shifted.assign(given(indices, size), indices + size);
  for (I& index : shifted) index -= index > std::numeric_limits<I>::min() ? 1 : 0;
  return shifted;
}

/// The pattern that the arguments of `sluice_analyze` describe.
template <class I>
class CallersPattern {
  std::vector<I> shifted_outer_;
  std::vector<I> shifted_inner_;

 public:
  CallersPattern(const sluice_solver* handle, int layout, int64_t order, int64_t entries, const I* outer,
                 const I* inner) {
    require(layout >= SLUICE_CSR && layout % SLUICE_SYMMETRIC <= SLUICE_TRIPLETS &&
                layout <= SLUICE_HERMITIAN + int{SLUICE_TRIPLETS},
            "the layout is unknown");
    const auto symmetry = static_cast<Pattern::Symmetry>(layout / SLUICE_SYMMETRIC);
    layout %= SLUICE_SYMMETRIC;
    require(order >= 0 && entries >= 0, "the order and the number of entries cannot be negative");
    const std::size_t outer_size = layout == SLUICE_TRIPLETS ? entries : std::size_t{1} + order;
    const int base = handle->options.index_base;
    pattern = {static_cast<Pattern::Layout>(layout), order, from_zero(outer, outer_size, base, shifted_outer_),
               from_zero(inner, entries, base, shifted_inner_), symmetry};
  }

  Pattern pattern;
};

inline UntypedSchur& analyzed_schur(const sluice_solver* handle) {
  require(handle->schur != nullptr, "there is no Schur complement: call sluice_set_keep, and then sluice_analyze");
  return *handle->schur;
}

/// The caller's numbers of rows or columns, counted from 0.
inline std::vector<std::int64_t> numbers_from_zero(const sluice_solver* handle, int64_t size, const int64_t* numbers) {
  require(size >= 0, "a count cannot be negative");
  std::vector<std::int64_t> list(given(numbers, size), numbers + size);
  for (int64_t& number : list) number -= number > std::numeric_limits<int64_t>::min() ? handle->options.index_base : 0;
  return list;
}

}  // namespace sluice::bindings
