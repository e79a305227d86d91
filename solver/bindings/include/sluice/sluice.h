/* The C interface. It uses only int, int64_t, double and pointers, so Fortran's iso_c_binding can declare it.
 *
 * A function that returns int returns a status, and after a failure sluice_message() says why. The solver can then be
 * used again. The caller's arrays are read only during the call that is given them. One solver serves one thread at a
 * time. */
#ifndef SLUICE_SLUICE_H
#define SLUICE_SLUICE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using, readability-identifier-naming) */

typedef struct sluice_solver sluice_solver;

enum sluice_status {
  SLUICE_OK = 0,
  SLUICE_BAD_INPUT = 1,      /* An argument or an option is wrong, or the calls came in the wrong order. */
  SLUICE_SINGULAR = 2,       /* The matrix has no inverse. */
  SLUICE_INACCURATE = 3,     /* The backward error stayed above the tolerance; x holds the best solution found. */
  SLUICE_OUT_OF_MEMORY = 4,  /* On the host or on a GPU, or a memory limit would be passed. */
  SLUICE_SYSTEM_FAILURE = 5, /* A GPU or the operating system failed. */
  SLUICE_CANCELLED = 6,      /* The progress callback asked to stop. */
  SLUICE_INDEFINITE = 7      /* The form "cholesky" was asked for, and the matrix is not definite. */
};

/* A complex value is its real part followed by its imaginary part. */
enum sluice_scalar { SLUICE_FLOAT = 0, SLUICE_DOUBLE = 1, SLUICE_COMPLEX_FLOAT = 2, SLUICE_COMPLEX_DOUBLE = 3 };
enum sluice_layout { SLUICE_CSR = 0, SLUICE_CSC = 1, SLUICE_TRIPLETS = 2 };
/* Add one of these to the layout if the entries are one triangle of such a matrix, with its diagonal. */
enum sluice_triangle { SLUICE_SYMMETRIC = 16, SLUICE_HERMITIAN = 32 };
enum sluice_form { SLUICE_LU = 1, SLUICE_CHOLESKY = 2, SLUICE_LDL = 3 };
enum sluice_operation { SLUICE_PLAIN = 0, SLUICE_TRANSPOSE = 1, SLUICE_ADJOINT = 2 };

/* Called now and then during a factorization, on the caller's thread. Return 0 to go on, and 1 to cancel. */
typedef int (*sluice_progress)(double flops_done, double flops_total, void* context);

/* NOLINTEND(modernize-use-using, readability-identifier-naming) */

/* Such as "0.1.0". */
const char* sluice_version(void);

/* index_base is 0, or 1 for Fortran's arrays. It holds for all indices, starts and messages. */
int sluice_create(int scalar, int index_base, sluice_solver** solver);
void sluice_destroy(sluice_solver* solver);

/* Why the last call failed, or "". It lasts until the next call. For a null solver: why sluice_create can fail. */
const char* sluice_message(const sluice_solver* solver);

/* Options, which docs/library.md lists. Set them first: changing one discards the analysis and the factors. */
int sluice_set_option(sluice_solver* solver, const char* name, double value);
int sluice_set_choice(sluice_solver* solver, const char* name, const char* choice);
int sluice_set_permutation(sluice_solver* solver, int64_t order, const int64_t* columns);
int sluice_set_progress(sluice_solver* solver, sluice_progress callback, void* context);

/* Scales and orders a matrix, and plans its factorization. Entries may come in any order, and duplicates are summed.
 *
 *   layout            outer                      inner
 *   SLUICE_CSR        order + 1 row starts       the column of each entry
 *   SLUICE_CSC        order + 1 column starts    the row of each entry
 *   SLUICE_TRIPLETS   the row of each entry      the column of each entry */
int sluice_analyze(sluice_solver* solver, int layout, int64_t order, int64_t entries, const int32_t* outer,
                   const int32_t* inner, const void* values);
int sluice_analyze_64(sluice_solver* solver, int layout, int64_t order, int64_t entries, const int64_t* outer,
                      const int64_t* inner, const void* values);

/* Factors the matrix with the analyzed pattern and these values. sluice_refactor starts from the last pivots. */
int sluice_factor(sluice_solver* solver, const void* values);
int sluice_refactor(sluice_solver* solver, const void* values);

/* Solves for right-hand sides stored column after column, then refines and checks the solution. x may be b.
 * If the figure "nearly_singular" is 1 afterwards, x may have no correct digit although its residual is small. */
int sluice_solve(sluice_solver* solver, int operation, int64_t columns, const void* b, void* x);

/* A figure of the last analysis, factorization or solve, such as "componentwise_error". */
int sluice_get(sluice_solver* solver, const char* name, double* value);

/* Estimates the condition number in the maximum norm. */
int sluice_condition_estimate(sluice_solver* solver, double* estimate);

/* Estimates Skeel's condition number of these solutions, which no scaling of the rows changes. */
int sluice_solution_condition(sluice_solver* solver, int operation, int64_t columns, const void* b, const void* x,
                              double* estimate);

/* Estimates a bound on ||x - exact|| / ||x|| in the maximum norm, for one solution x of A x = b. */
int sluice_forward_error_bound(sluice_solver* solver, const void* b, const void* x, double* bound);

/* The determinant is (phase[0] + i phase[1]) * exp(*log_magnitude). */
int sluice_determinant(sluice_solver* solver, double phase[2], double* log_magnitude);

/* The sluice_form of the present factors. */
int sluice_get_form(sluice_solver* solver, int* form);

/* The numbers of positive, negative and zero eigenvalues, for the last values of a real symmetric or Hermitian matrix.
 * It also answers after SLUICE_SINGULAR. */
int sluice_inertia(sluice_solver* solver, int64_t counts[3]);

#ifdef __cplusplus
}
#endif

#endif
