! The C interface for Fortran 2018. sluice.h describes each function.
!
! Compile this file with your program, or link the CMake target sluice::fortran. A solver is a type(c_ptr). Names and
! messages are Fortran strings. Values and vectors are arrays of the scalar type that sluice_create was given.
module sluice
  use, intrinsic :: iso_c_binding, only: c_char, c_double, c_f_pointer, c_funptr, c_int, c_int32_t, c_int64_t, &
                                         c_null_char, c_ptr, c_size_t
  implicit none
  private :: c_version, c_message, c_set_option, c_set_choice, c_get, c_save, c_load, c_length, to_c, from_c

  enum, bind(c)
    enumerator :: sluice_ok = 0, sluice_bad_input = 1, sluice_singular = 2, sluice_inaccurate = 3
    enumerator :: sluice_out_of_memory = 4, sluice_system_failure = 5, sluice_cancelled = 6, sluice_indefinite = 7
    enumerator :: sluice_float = 0, sluice_double = 1, sluice_complex_float = 2, sluice_complex_double = 3
    enumerator :: sluice_csr = 0, sluice_csc = 1, sluice_triplets = 2
    enumerator :: sluice_symmetric = 16, sluice_hermitian = 32
    enumerator :: sluice_lu = 1, sluice_cholesky = 2, sluice_ldl = 3
    enumerator :: sluice_plain = 0, sluice_transpose = 1, sluice_adjoint = 2
    enumerator :: sluice_l_and_u = 0, sluice_cholesky_factor = 1, sluice_selected_inverse = 2
  end enum

  abstract interface
    ! Give c_funloc of such a function to sluice_set_progress.
    integer(c_int) function sluice_progress(flops_done, flops_total, context) bind(c)
      import
      real(c_double), value :: flops_done, flops_total
      type(c_ptr), value :: context
    end function
  end interface

  interface
    integer(c_int) function sluice_create(scalar, index_base, solver) bind(c)
      import
      integer(c_int), value :: scalar, index_base
      type(c_ptr), intent(out) :: solver
    end function

    subroutine sluice_destroy(solver) bind(c)
      import
      type(c_ptr), value :: solver
    end subroutine

    integer(c_int) function sluice_set_permutation(solver, order, columns) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int64_t), value :: order
      integer(c_int64_t), intent(in) :: columns(*)
    end function

    integer(c_int) function sluice_set_progress(solver, callback, context) bind(c)
      import
      type(c_ptr), value :: solver, context
      type(c_funptr), value :: callback
    end function

    integer(c_int) function sluice_analyze(solver, layout, order, entries, outer, inner, values) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: layout
      integer(c_int64_t), value :: order, entries
      integer(c_int32_t), intent(in) :: outer(*), inner(*)
      type(*), intent(in) :: values(*)
    end function

    integer(c_int) function sluice_analyze_64(solver, layout, order, entries, outer, inner, values) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: layout
      integer(c_int64_t), value :: order, entries
      integer(c_int64_t), intent(in) :: outer(*), inner(*)
      type(*), intent(in) :: values(*)
    end function

    integer(c_int) function sluice_factor(solver, values) bind(c)
      import
      type(c_ptr), value :: solver
      type(*), intent(in) :: values(*)
    end function

    integer(c_int) function sluice_refactor(solver, values) bind(c)
      import
      type(c_ptr), value :: solver
      type(*), intent(in) :: values(*)
    end function

    integer(c_int) function sluice_solve(solver, operation, columns, b, x) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: operation
      integer(c_int64_t), value :: columns
      type(*), intent(in) :: b(*)
      type(*), intent(inout) :: x(*)
    end function

    integer(c_int) function sluice_condition_estimate(solver, estimate) bind(c)
      import
      type(c_ptr), value :: solver
      real(c_double), intent(out) :: estimate
    end function

    integer(c_int) function sluice_solution_condition(solver, operation, columns, b, x, estimate) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: operation
      integer(c_int64_t), value :: columns
      type(*), intent(in) :: b(*), x(*)
      real(c_double), intent(out) :: estimate
    end function

    integer(c_int) function sluice_forward_error_bound(solver, b, x, bound) bind(c)
      import
      type(c_ptr), value :: solver
      type(*), intent(in) :: b(*), x(*)
      real(c_double), intent(out) :: bound
    end function

    integer(c_int) function sluice_get_form(solver, form) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int), intent(out) :: form
    end function

    integer(c_int) function sluice_inertia(solver, counts) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int64_t), intent(out) :: counts(3)
    end function

    integer(c_int) function sluice_determinant(solver, phase, log_magnitude) bind(c)
      import
      type(c_ptr), value :: solver
      real(c_double), intent(out) :: phase(2), log_magnitude
    end function

    integer(c_int) function sluice_refactor_pattern(solver, layout, order, entries, outer, inner, values) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: layout
      integer(c_int64_t), value :: order, entries
      integer(c_int32_t), intent(in) :: outer(*), inner(*)
      type(*), intent(in) :: values(*)
    end function

    integer(c_int) function sluice_refactor_pattern_64(solver, layout, order, entries, outer, inner, values) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: layout
      integer(c_int64_t), value :: order, entries
      integer(c_int64_t), intent(in) :: outer(*), inner(*)
      type(*), intent(in) :: values(*)
    end function

    integer(c_int) function sluice_solve_with(solver, operation, columns, b, b_stride, x, &
        x_stride, tolerance, most_steps) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: operation, most_steps
      integer(c_int64_t), value :: columns, b_stride, x_stride
      type(*), intent(in) :: b(*)
      type(*), intent(inout) :: x(*)
      real(c_double), value :: tolerance
    end function

    integer(c_int) function sluice_apply(solver, operation, columns, b, b_stride, x, x_stride) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: operation
      integer(c_int64_t), value :: columns, b_stride, x_stride
      type(*), intent(in) :: b(*)
      type(*), intent(inout) :: x(*)
    end function

    integer(c_int) function sluice_solve_rows(solver, operation, columns, starts, rows, values, count, wanted, x) &
        bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: operation
      integer(c_int64_t), value :: columns, count
      integer(c_int64_t), intent(in) :: starts(*), rows(*), wanted(*)
      type(*), intent(in) :: values(*)
      type(*), intent(inout) :: x(*)
    end function

    integer(c_int) function sluice_solve_half(solver, operation, columns, b, x) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: operation
      integer(c_int64_t), value :: columns
      type(*), intent(in) :: b(*)
      type(*), intent(inout) :: x(*)
    end function

    integer(c_int) function sluice_extract(solver, extraction, entries) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: extraction
      integer(c_int64_t), intent(out) :: entries(2)
    end function

    integer(c_int) function sluice_get_extracted(solver, matrix, starts, rows, values) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: matrix
      integer(c_int64_t), intent(out) :: starts(*)
      integer(c_int32_t), intent(out) :: rows(*)
      type(*), intent(inout) :: values(*)
    end function

    integer(c_int) function sluice_get_places(solver, row_places, col_places) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int32_t), intent(out) :: row_places(*), col_places(*)
    end function

    integer(c_int) function sluice_rank(solver, rank) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int64_t), intent(out) :: rank
    end function

    integer(c_int) function sluice_null_space(solver, operation, basis) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: operation
      type(*), intent(inout) :: basis(*)
    end function

    integer(c_int) function sluice_set_keep(solver, count, unknowns) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int64_t), value :: count
      integer(c_int64_t), intent(in) :: unknowns(*)
    end function

    integer(c_int) function sluice_schur(solver, matrix) bind(c)
      import
      type(c_ptr), value :: solver
      type(*), intent(inout) :: matrix(*)
    end function

    integer(c_int) function sluice_condense(solver, columns, b, g) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int64_t), value :: columns
      type(*), intent(in) :: b(*)
      type(*), intent(inout) :: g(*)
    end function

    integer(c_int) function sluice_expand(solver, columns, b, kept_x, x) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int64_t), value :: columns
      type(*), intent(in) :: b(*), kept_x(*)
      type(*), intent(inout) :: x(*)
    end function

    integer(c_int) function sluice_analyze_rows(solver, communicator, layout, order, rows, entries, starts, cols, &
                                   values) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: communicator, layout
      integer(c_int64_t), value :: order, rows, entries
      integer(c_int32_t), intent(in) :: starts(*), cols(*)
      type(*), intent(in) :: values(*)
    end function

    integer(c_int) function sluice_analyze_rows_64(solver, communicator, layout, order, rows, entries, starts, cols, &
                                   values) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: communicator, layout
      integer(c_int64_t), value :: order, rows, entries
      integer(c_int64_t), intent(in) :: starts(*), cols(*)
      type(*), intent(in) :: values(*)
    end function

    integer(c_int) function sluice_batch_analyze(solver, layout, order, entries, outer, inner) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: layout
      integer(c_int64_t), value :: order, entries
      integer(c_int32_t), intent(in) :: outer(*), inner(*)
    end function

    integer(c_int) function sluice_batch_analyze_64(solver, layout, order, entries, outer, inner) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: layout
      integer(c_int64_t), value :: order, entries
      integer(c_int64_t), intent(in) :: outer(*), inner(*)
    end function

    integer(c_int) function sluice_batch_factor(solver, systems, values) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int64_t), value :: systems
      type(*), intent(in) :: values(*)
    end function

    integer(c_int) function sluice_batch_solve(solver, operation, b, x) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: operation
      type(*), intent(in) :: b(*)
      type(*), intent(inout) :: x(*)
    end function

    integer(c_int) function sluice_batch_outcomes(solver, statuses, nearly_singular) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int), intent(out) :: statuses(*), nearly_singular(*)
    end function
  end interface

  ! The functions that take or give C's strings, which those below translate.
  interface
    type(c_ptr) function c_version() bind(c, name="sluice_version")
      import
    end function

    type(c_ptr) function c_message(solver) bind(c, name="sluice_message")
      import
      type(c_ptr), value :: solver
    end function

    integer(c_int) function c_set_option(solver, name, value) bind(c, name="sluice_set_option")
      import
      type(c_ptr), value :: solver
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), value :: value
    end function

    integer(c_int) function c_set_choice(solver, name, choice) bind(c, name="sluice_set_choice")
      import
      type(c_ptr), value :: solver
      character(kind=c_char), intent(in) :: name(*), choice(*)
    end function

    integer(c_int) function c_get(solver, name, value) bind(c, name="sluice_get")
      import
      type(c_ptr), value :: solver
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), intent(out) :: value
    end function

    integer(c_int) function c_save(solver, path) bind(c, name="sluice_save")
      import
      type(c_ptr), value :: solver
      character(kind=c_char), intent(in) :: path(*)
    end function

    integer(c_int) function c_load(solver, path) bind(c, name="sluice_load")
      import
      type(c_ptr), value :: solver
      character(kind=c_char), intent(in) :: path(*)
    end function

    integer(c_size_t) function c_length(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  function sluice_version() result(version)
    character(:), allocatable :: version
    version = from_c(c_version())
  end function

  function sluice_message(solver) result(message)
    type(c_ptr), intent(in) :: solver
    character(:), allocatable :: message
    message = from_c(c_message(solver))
  end function

  integer(c_int) function sluice_set_option(solver, name, value)
    type(c_ptr), intent(in) :: solver
    character(*), intent(in) :: name
    real(c_double), intent(in) :: value
    sluice_set_option = c_set_option(solver, to_c(name), value)
  end function

  integer(c_int) function sluice_set_choice(solver, name, choice)
    type(c_ptr), intent(in) :: solver
    character(*), intent(in) :: name, choice
    sluice_set_choice = c_set_choice(solver, to_c(name), to_c(choice))
  end function

  integer(c_int) function sluice_get(solver, name, value)
    type(c_ptr), intent(in) :: solver
    character(*), intent(in) :: name
    real(c_double), intent(out) :: value
    sluice_get = c_get(solver, to_c(name), value)
  end function

  integer(c_int) function sluice_save(solver, path)
    type(c_ptr), intent(in) :: solver
    character(*), intent(in) :: path
    sluice_save = c_save(solver, to_c(path))
  end function

  integer(c_int) function sluice_load(solver, path)
    type(c_ptr), intent(in) :: solver
    character(*), intent(in) :: path
    sluice_load = c_load(solver, to_c(path))
  end function

  function to_c(text) result(terminated)
    character(*), intent(in) :: text
    character(len_trim(text) + 1, c_char) :: terminated
    terminated = trim(text) // c_null_char
  end function

  function from_c(address) result(text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(address, letters, [c_length(address)])
    text = transfer(letters, repeat(" ", size(letters)))
  end function
end module
