target_sources(sluice_solver PRIVATE
  apply.cpp border.cpp checked_inverse.cpp chosen_rows.cpp columns.cpp deflation.cpp extended_reading.cpp
  extended_solver.cpp extended_solves.cpp extended_storing.cpp least_norm.cpp null_search.cpp
  schur.cpp schur_complement.cpp)
