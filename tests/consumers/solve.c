/* Reads "ROWS COLUMNS ENTRIES" and the triplets from standard input, and solves for a vector of ones. */
#include <sluice/sluice.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  int order, entries;
  if (scanf("%d %*d %d", &order, &entries) != 2) return 1;
  int32_t *rows = calloc(entries, sizeof *rows), *cols = calloc(entries, sizeof *cols);
  double *values = calloc(entries, sizeof *values), *x = calloc(order, sizeof *x), error = 0;
  for (int k = 0; k < entries; ++k) {
    if (scanf("%d %d %lf", &rows[k], &cols[k], &values[k]) != 3) return 1;
    x[rows[k] - 1] += values[k];
  }

  sluice_solver* solver;
  int failed = sluice_create(SLUICE_DOUBLE, 1, &solver) ||
               sluice_analyze(solver, SLUICE_TRIPLETS, order, entries, rows, cols, values) ||
               sluice_factor(solver, values) || sluice_solve(solver, SLUICE_PLAIN, 1, x, x) ||
               sluice_get(solver, "componentwise_error", &error);
  printf("C: order %d, backward error %g %s\n", order, error, sluice_message(solver));
  sluice_destroy(solver);
  for (int i = 0; i < order; ++i) failed |= !(x[i] > 1 - 1e-6 && x[i] < 1 + 1e-6);
  return failed;
}
