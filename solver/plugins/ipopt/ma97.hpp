// The seven functions that Ipopt loads for `linear_solver ma97`. Only the calling convention is that of HSL_MA97: none
// of this is HSL's code, and it offers what Ipopt uses, not the whole of that package.
#pragma once

#include <cstddef>

namespace sluice::ipopt {

/// The caller's settings. Sluice scales, amalgamates and schedules by itself, so it reads only the named members.
struct Control {
  int index_base;  ///< 0 or 1
  int unread_1[5];
  int ordering;  ///< See `Order`.
  int unread_2[5];
  double pivot_threshold;
  int unread_3[40];
};

/// What a call reports. Members without a name are set to zero.
struct Info {
  int flag;  ///< See `Flag`.
  int unnamed_1[3];
  int rank;
  int unnamed_2[4];
  int delayed_pivots;
  long factor_entries;
  long factor_flops;
  int negative_eigenvalues;
  int unnamed_3[2];
  int ordering;
  int unnamed_4[26];
};

// The places and the sizes in Ipopt 3.14, on a machine with 64-bit pointers.
static_assert(offsetof(Control, ordering) == 24 && offsetof(Control, pivot_threshold) == 48 && sizeof(Control) == 216);
static_assert(offsetof(Info, delayed_pivots) == 36 && offsetof(Info, negative_eigenvalues) == 56 &&
              sizeof(Info) == 176);

/// Values of `Control::ordering`. Any other leaves the choice to sluice.
enum Order { amd = 1, metis = 3, any_order = 5, matched_amd = 7, matched_metis = 8 };

/// Ipopt answers `singular` by perturbing the matrix, and gives up at any other negative flag.
enum Flag { success = 0, bad_call = -1, singular = -7, out_of_memory = -16, other_failure = -100 };

/// The only `matrix_type`: real, symmetric and possibly indefinite.
constexpr int real_indefinite = 4;

extern "C" {

void ma97_default_control_d(Control* control);

/// Only notes the order, in `*analysis`, whatever that held. Sluice's analysis needs values, so it happens in the first
/// factorization of each pattern.
void ma97_analyse_d(int check, int order, const int* starts, const int* rows, double* values, void** analysis,
                    const Control* control, Info* info, int* permutation);

/// Factors one triangle, given by columns. `*factors` is null at first. `scaling` may be null, and is set to ones.
void ma97_factor_d(int matrix_type, const int* starts, const int* rows, const double* values, void** analysis,
                   void** factors, const Control* control, Info* info, double* scaling);

/// Overwrites the right-hand sides, whose columns lie `stride` apart, with the solutions. `job` must be 0.
void ma97_solve_d(int job, int columns, double* x, int stride, void** analysis, void** factors, const Control* control,
                  Info* info);

void ma97_factor_solve_d(int matrix_type, const int* starts, const int* rows, const double* values, int columns,
                         double* x, int stride, void** analysis, void** factors, const Control* control, Info* info,
                         double* scaling);

void ma97_free_akeep_d(void** analysis);
void ma97_finalise_d(void** analysis, void** factors);
}

}  // namespace sluice::ipopt
