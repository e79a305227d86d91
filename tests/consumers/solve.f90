! Calls each function of the Fortran module once, on a complex system with two right-hand sides.
module watching
  use, intrinsic :: iso_c_binding
  implicit none
  integer :: reports = 0
contains
  integer(c_int) function watch(flops_done, flops_total, context) bind(c)
    real(c_double), value :: flops_done, flops_total
    type(c_ptr), value :: context
    if (flops_done <= flops_total .and. .not. c_associated(context)) reports = reports + 1
    watch = 0
  end function
end module

program solve
  use, intrinsic :: iso_c_binding
  use sluice
  use watching
  implicit none

  integer(c_int64_t), parameter :: n = 2, entries = 3, rows(3) = [1, 1, 2], cols(3) = [1, 2, 2]
  complex(c_double), parameter :: a(3) = [(2, 0), (1, 0), (0, 4)], exact(2, 2) = reshape([1, 2, 3, 4], [2, 2])
  complex(c_double) :: b(2, 2), x(2, 2)
  character(20) :: padded = "order"
  real(c_double) :: figure, phase(2)
  type(c_ptr) :: solver

  b = matmul(reshape([a(1), (0d0, 0d0), a(2), a(3)], [2, 2]), exact)
  call expect(sluice_create(sluice_complex_double, 1, solver) == sluice_ok)
  call expect(len(sluice_message(solver)) == 0)
  call expect(sluice_set_choice(solver, "ordering", "backwards") == sluice_bad_input)
  call expect(index(sluice_message(solver), "backwards") > 0)
  call expect(sluice_set_option(solver, "threads", 1d0) == sluice_ok)
  call expect(sluice_set_permutation(solver, n, [2_c_int64_t, 1_c_int64_t]) == sluice_ok)
  call expect(sluice_set_progress(solver, c_funloc(watch), c_null_ptr) == sluice_ok)
  call expect(sluice_analyze_64(solver, sluice_triplets, n, entries, rows, cols, a) == sluice_ok)
  call expect(sluice_factor(solver, 2 * a) == sluice_ok)
  call expect(sluice_refactor(solver, a) == sluice_ok)
  call expect(reports > 0)
  call expect(sluice_solve(solver, sluice_plain, 2_c_int64_t, b, x) == sluice_ok)
  call expect(maxval(abs(x - exact)) < 1d-14)
  call expect(sluice_get(solver, padded, figure) == sluice_ok)
  call expect(nint(figure) == 2)
  call expect(sluice_condition_estimate(solver, figure) == sluice_ok)
  call expect(figure > 1 .and. figure < 3)
  call expect(sluice_solution_condition(solver, sluice_plain, 2_c_int64_t, b, x, figure) == sluice_ok)
  call expect(figure > 0.5 .and. figure < 10)
  call expect(sluice_forward_error_bound(solver, b, x, figure) == sluice_ok)
  call expect(figure < 1d-13)
  call expect(sluice_determinant(solver, phase, figure) == sluice_ok)
  call expect(abs(phase(2) * exp(figure) - 8) < 1d-13)
  call sluice_destroy(solver)
  print "(a)", "Fortran: sluice " // sluice_version() // " solves"

contains

  subroutine expect(holds)
    logical, intent(in) :: holds
    if (holds) return
    print *, sluice_message(solver)
    error stop
  end subroutine
end program
