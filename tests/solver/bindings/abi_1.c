/* What the soname libsluice.so.1 promises. This stops compiling if the header changes any of it. Lines are only added.
 */
#include <sluice/sluice.h>

_Static_assert(SLUICE_OK == 0, "");
_Static_assert(SLUICE_BAD_INPUT == 1, "");
_Static_assert(SLUICE_SINGULAR == 2, "");
_Static_assert(SLUICE_INACCURATE == 3, "");
_Static_assert(SLUICE_OUT_OF_MEMORY == 4, "");
_Static_assert(SLUICE_SYSTEM_FAILURE == 5, "");
_Static_assert(SLUICE_CANCELLED == 6, "");
_Static_assert(SLUICE_FLOAT == 0, "");
_Static_assert(SLUICE_DOUBLE == 1, "");
_Static_assert(SLUICE_COMPLEX_FLOAT == 2, "");
_Static_assert(SLUICE_COMPLEX_DOUBLE == 3, "");
_Static_assert(SLUICE_CSR == 0, "");
_Static_assert(SLUICE_CSC == 1, "");
_Static_assert(SLUICE_TRIPLETS == 2, "");
_Static_assert(SLUICE_PLAIN == 0, "");
_Static_assert(SLUICE_TRANSPOSE == 1, "");
_Static_assert(SLUICE_ADJOINT == 2, "");

typedef int (*sluice_progress)(double flops_done, double flops_total, void* context);

const char* sluice_version(void);
int sluice_create(int scalar, int index_base, sluice_solver** solver);
void sluice_destroy(sluice_solver* solver);
const char* sluice_message(const sluice_solver* solver);
int sluice_set_option(sluice_solver* solver, const char* name, double value);
int sluice_set_choice(sluice_solver* solver, const char* name, const char* choice);
int sluice_set_permutation(sluice_solver* solver, int64_t order, const int64_t* columns);
int sluice_set_progress(sluice_solver* solver, sluice_progress callback, void* context);
int sluice_analyze(sluice_solver* solver, int layout, int64_t order, int64_t entries, const int32_t* outer,
                   const int32_t* inner, const void* values);
int sluice_analyze_64(sluice_solver* solver, int layout, int64_t order, int64_t entries, const int64_t* outer,
                      const int64_t* inner, const void* values);
int sluice_factor(sluice_solver* solver, const void* values);
int sluice_refactor(sluice_solver* solver, const void* values);
int sluice_solve(sluice_solver* solver, int operation, int64_t columns, const void* b, void* x);
int sluice_get(sluice_solver* solver, const char* name, double* value);
int sluice_condition_estimate(sluice_solver* solver, double* estimate);
int sluice_solution_condition(sluice_solver* solver, int operation, int64_t columns, const void* b, const void* x,
                              double* estimate);
int sluice_forward_error_bound(sluice_solver* solver, const void* b, const void* x, double* bound);
int sluice_determinant(sluice_solver* solver, double phase[2], double* log_magnitude);
