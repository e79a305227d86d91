! The same bridge as in bridge.c, with indices that count from 1.
program bridge
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int), parameter :: sluice_double = 1, sluice_csr = 0, sluice_plain = 0
  interface
    integer(c_int) function sluice_create(scalar, index_base, solver) bind(c)
      import
      integer(c_int), value :: scalar, index_base
      type(c_ptr), intent(out) :: solver
    end function
    integer(c_int) function sluice_analyze(solver, layout, order, entries, outer, inner, values) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: layout
      integer(c_int64_t), value :: order, entries
      integer(c_int32_t), intent(in) :: outer(*), inner(*)
      real(c_double), intent(in) :: values(*)
    end function
    integer(c_int) function sluice_factor(solver, values) bind(c)
      import
      type(c_ptr), value :: solver
      real(c_double), intent(in) :: values(*)
    end function
    integer(c_int) function sluice_solve(solver, operation, columns, b, x) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: operation
      integer(c_int64_t), value :: columns
      real(c_double), intent(in) :: b(*)
      real(c_double), intent(out) :: x(*)
    end function
    subroutine sluice_destroy(solver) bind(c)
      import
      type(c_ptr), value :: solver
    end subroutine
  end interface

  integer(c_int32_t) :: starts(5) = [1, 5, 8, 11, 12], cols(11) = [1, 2, 3, 4, 1, 2, 3, 1, 2, 3, 1]
  real(c_double) :: values(11) = [6, -4, -2, 8, -4, 7, -1, -2, -1, 7, 8] / 8d0
  real(c_double) :: b(4) = [0, 0, 0, 8], x(4)
  type(c_ptr) :: solver

  if (sluice_create(sluice_double, 1, solver) /= 0) error stop "create"
  if (sluice_analyze(solver, sluice_csr, 4_c_int64_t, 11_c_int64_t, starts, cols, values) /= 0) error stop "analyze"
  if (sluice_factor(solver, values) /= 0) error stop "factor"
  if (sluice_solve(solver, sluice_plain, 1_c_int64_t, b, x) /= 0) error stop "solve"
  call sluice_destroy(solver)

  print "(4f8.2)", x
  if (abs(x(4) + 2.75d0) > 1d-12) error stop "wrong current"
end program
