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
  SLUICE_SYSTEM_FAILURE = 5, /* A GPU or the operating system failed, or a file could not be written. */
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
/* What sluice_extract computes. */
enum sluice_extraction { SLUICE_L_AND_U = 0, SLUICE_CHOLESKY_FACTOR = 1, SLUICE_SELECTED_INVERSE = 2 };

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

/* Factors a matrix with its own pattern, which later values then follow. If the analyzed pattern has all its entries,
 * the others count as zeros and the analysis is reused. Otherwise it is analyzed afresh. */
int sluice_refactor_pattern(sluice_solver* solver, int layout, int64_t order, int64_t entries, const int32_t* outer,
                            const int32_t* inner, const void* values);
int sluice_refactor_pattern_64(sluice_solver* solver, int layout, int64_t order, int64_t entries, const int64_t* outer,
                               const int64_t* inner, const void* values);

/* sluice_solve with leading dimensions, of which 0 stands for the order. Unless the tolerance is 0, it counts as solved
 * and ends refinement. Unless most_steps is negative, it limits the steps of refinement, and nothing else is tried. */
int sluice_solve_with(sluice_solver* solver, int operation, int64_t columns, const void* b, int64_t b_stride, void* x,
                      int64_t x_stride, double tolerance, int most_steps);

/* The factors as one fixed linear operator, without refinement or a check. x may be b. */
int sluice_apply(sluice_solver* solver, int operation, int64_t columns, const void* b, int64_t b_stride, void* x,
                 int64_t x_stride);

/* Solves for sparse right-hand sides in CSC, and fills x with the `count` wanted rows of each solution. */
int sluice_solve_rows(sluice_solver* solver, int operation, int64_t columns, const int64_t* starts, const int64_t* rows,
                      const void* values, int64_t count, const int64_t* wanted, void* x);

/* For a positive definite A = F F', where F is Cholesky's factor in the rows of A: solves F x = b, or with the
 * transpose or the adjoint of F. It is not checked. */
int sluice_solve_half(sluice_solver* solver, int operation, int64_t columns, const void* b, void* x);

/* Computes one or two sparse matrices, and tells their numbers of entries. They are kept for the next two functions,
 * until the next extraction. Matrix 0 is L, Cholesky's factor or the selected inverse, and matrix 1 is U. */
int sluice_extract(sluice_solver* solver, int extraction, int64_t entries[2]);

/* Copies matrix 0 or 1 in CSC: order + 1 starts, and a row and a value for each entry. */
int sluice_get_extracted(sluice_solver* solver, int matrix, int64_t* starts, int32_t* rows, void* values);

/* A(i, j) is entry (row_places[i], col_places[j]) of the product of the extracted factors. */
int sluice_get_places(sluice_solver* solver, int32_t* row_places, int32_t* col_places);

/* These need the choice "solve" for the option "singular". The basis of the null space of A, or of its transpose or
 * adjoint, is orthonormal and has order - rank columns. */
int sluice_rank(sluice_solver* solver, int64_t* rank);
int sluice_null_space(sluice_solver* solver, int operation, void* basis);

/* Writes the matrix and its factors to a file, whole or not at all. Loading takes the place of the analysis and the
 * factorization, and the figure "order" then has the order. New values need sluice_refactor_pattern. */
int sluice_save(sluice_solver* solver, const char* path);
int sluice_load(sluice_solver* solver, const char* path);

/* An option that makes this a solver for the Schur complement S on these unknowns. sluice_analyze and sluice_factor
 * then eliminate the others, and besides them only sluice_get and the next three functions serve. */
int sluice_set_keep(sluice_solver* solver, int64_t count, const int64_t* unknowns);

/* Copies S, dense and column after column. */
int sluice_schur(sluice_solver* solver, void* matrix);

/* A x = b becomes S kept_x = g. The columns of b and x have all rows, and those of g and kept_x the kept ones. */
int sluice_condense(sluice_solver* solver, int64_t columns, const void* b, void* g);
int sluice_expand(sluice_solver* solver, int64_t columns, const void* b, const void* kept_x, void* x);

/* Makes this a solver for many systems with one pattern, until the next sluice_analyze. Besides the next three
 * functions, only sluice_get serves. */
int sluice_batch_analyze(sluice_solver* solver, int layout, int64_t order, int64_t entries, const int32_t* outer,
                         const int32_t* inner);
int sluice_batch_analyze_64(sluice_solver* solver, int layout, int64_t order, int64_t entries, const int64_t* outer,
                            const int64_t* inner);

/* The values, b and x come system after system. A system that is singular, inaccurate or not finite gives its status,
 * but the others are factored and solved all the same. Its part of x is NaN, or the best found if it was inaccurate. */
int sluice_batch_factor(sluice_solver* solver, int64_t systems, const void* values);
int sluice_batch_solve(sluice_solver* solver, int operation, const void* b, void* x);

/* For each system, its status in the last of these two calls, and 1 if its x may have no correct digit. */
int sluice_batch_outcomes(sluice_solver* solver, int* statuses, int* nearly_singular);

/* Makes this a solver on the ranks of an MPI communicator, until the next sluice_analyze. The communicator is
 * Fortran's, or what MPI_Comm_c2f gives. Each rank passes a block of `rows` consecutive rows in SLUICE_CSR, with starts
 * of its own and the columns of the whole matrix. Later values and vectors are those of its rows, and all ranks make
 * each call. docs/mpi-library.md lists the calls that serve. */
int sluice_analyze_rows(sluice_solver* solver, int communicator, int layout, int64_t order, int64_t rows,
                        int64_t entries, const int32_t* starts, const int32_t* cols, const void* values);
int sluice_analyze_rows_64(sluice_solver* solver, int communicator, int layout, int64_t order, int64_t rows,
                           int64_t entries, const int64_t* starts, const int64_t* cols, const void* values);

#ifdef __cplusplus
}
#endif

#endif
