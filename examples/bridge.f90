! The same bridge as in bridge.c, with indices that count from 1.
program bridge
  use, intrinsic :: iso_c_binding
  use sluice
  implicit none

  integer(c_int32_t) :: starts(5) = [1, 5, 8, 11, 12], cols(11) = [1, 2, 3, 4, 1, 2, 3, 1, 2, 3, 1]
  real(c_double) :: values(11) = [6, -4, -2, 8, -4, 7, -1, -2, -1, 7, 8] / 8d0
  real(c_double) :: b(4) = [0, 0, 0, 8], x(4), error
  type(c_ptr) :: solver

  call check(sluice_create(sluice_double, 1, solver))
  call check(sluice_set_choice(solver, "ordering", "amd"))
  call check(sluice_analyze(solver, sluice_csr, 4_c_int64_t, 11_c_int64_t, starts, cols, values))
  call check(sluice_factor(solver, values))
  call check(sluice_solve(solver, sluice_plain, 1_c_int64_t, b, x))
  call check(sluice_get(solver, "componentwise_error", error))
  call sluice_destroy(solver)

  print "(4f8.2, es10.1)", x, error
  if (abs(x(4) + 2.75d0) > 1d-12) error stop "wrong current"

contains

  subroutine check(status)
    integer(c_int), intent(in) :: status
    if (status == sluice_ok) return
    print *, sluice_message(solver)
    error stop
  end subroutine
end program
