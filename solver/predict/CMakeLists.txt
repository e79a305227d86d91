# The predictor runs the solver's own schedules, so it uses the private headers. It is no part of the library.
add_library(sluice_predictor STATIC EXCLUDE_FROM_ALL recorder.cpp replay.cpp simulation.cpp)
target_link_libraries(sluice_predictor PUBLIC sluice_solver_internals)
sluice_configure(sluice_predictor)

if(SLUICE_BUILD_CLI)
  add_executable(sluice_predict main.cpp)
  set_target_properties(sluice_predict PROPERTIES OUTPUT_NAME sluice-predict)
  target_link_libraries(sluice_predict PRIVATE sluice_predictor sluice::io sluice::matrices CLI11::CLI11)
  sluice_configure(sluice_predict)
  sluice_fix_search_path(sluice_predict)
endif()

# They only take decisions, and their templates take long to optimize.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(replay.cpp PROPERTIES COMPILE_OPTIONS -O1)
