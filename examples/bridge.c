/* The voltages and the current in a Wheatstone bridge, from a matrix in compressed rows. */
#include <math.h>
#include <sluice/sluice.h>
#include <stdio.h>

int main(void) {
  const int32_t starts[] = {0, 4, 7, 10, 11};
  const int32_t cols[] = {0, 1, 2, 3, 0, 1, 2, 0, 1, 2, 0};
  const double values[] = {0.75, -0.5, -0.25, 1, -0.5, 0.875, -0.125, -0.25, -0.125, 0.875, 1};
  const double b[] = {0, 0, 0, 8};
  double x[4];

  sluice_solver* solver;
  int status = sluice_create(SLUICE_DOUBLE, 0, &solver);
  if (status == SLUICE_OK) status = sluice_analyze(solver, SLUICE_CSR, 4, 11, starts, cols, values);
  if (status == SLUICE_OK) status = sluice_factor(solver, values);
  if (status == SLUICE_OK) status = sluice_solve(solver, SLUICE_PLAIN, 1, b, x);
  if (status != SLUICE_OK) fprintf(stderr, "%s\n", sluice_message(solver));
  sluice_destroy(solver);
  if (status != SLUICE_OK) return 1;

  printf("%g V, %g V, %g V, %g A\n", x[0], x[1], x[2], x[3]);
  return fabs(x[3] + 2.75) < 1e-12 ? 0 : 1;
}
