add_executable(sluice_cli
  arguments.cpp console.cpp host.cpp info.cpp main.cpp output.cpp ranks.cpp report.cpp session.cpp solve.cpp spy.cpp
  last_words.cpp schur.cpp start.cpp summary.cpp system.cpp text.cpp)
set_target_properties(sluice_cli PROPERTIES OUTPUT_NAME sluice)
sluice_configure(sluice_cli)
target_compile_definitions(sluice_cli PRIVATE
  SLUICE_VERSION="${PROJECT_VERSION}" SLUICE_HAS_CUDA=$<BOOL:${SLUICE_HAS_CUDA}> SLUICE_HAS_MPI=$<BOOL:${SLUICE_HAS_MPI}>)
target_link_libraries(sluice_cli PRIVATE
  sluice::solver sluice::runtime sluice::io sluice::matrices fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json)

# It does not link the MPI back end, but loads it from one of these folders when there are several ranks.
include(GNUInstallDirs)
sluice_fix_search_path(sluice_cli $ORIGIN/../${CMAKE_INSTALL_LIBDIR} $ORIGIN/../lib)
if(SLUICE_HAS_MPI)
  add_dependencies(sluice_cli sluice_mpi)
endif()

# Their libraries take long to optimize, and they run once.
set_source_files_properties(arguments.cpp report.cpp PROPERTIES COMPILE_OPTIONS -O0)
sluice_compile_by_folder(sluice_cli)
