find_package(GTest REQUIRED)
include(GoogleTest)

add_custom_target(test_programs)

# These tests are about size or the quality of an ordering, or try very many cases. Under sanitizers they would take minutes.
set(test_filter *)
if(SLUICE_SANITIZE)
  string(JOIN : test_filter
    -*AMillionDeep* *StayNearLinear* *.ScalesLargeHardCases *.FindsTheRankWhenManyRows* *.IsAboutAsGoodAsMetis*
    *.LosesNothingOnUnconnectedParts *.BeatsAmdOnMeshes *Past32Bits* *.EliminatesTheCentreOfAStarLast
    *.ASaddlePointDelaysThousands* *.GivesTheSameOrderOnAnyNumberOfWorkers *.KeepsTheWeightsAndTheEdges*
    Analysis.DoesNotDependOnTheNumberOfWorkers *.MoreMessagesThanTags* *.AllRanksShareTheWork*
    On/Property.ForcedDelays*cpu OnTeam.ForcedDelays* *.MayHaveAnySizes *.ABroadcastReachesAllFromAnyOwner
    *.NeedsLessMemory* *.MinimumDegreePeelsALargeCircuit* *.AStaggeredGridNeedsNoPivoting*)
endif()

# A test program, bin/test_<name>. Its files are compiled several at a time, because GoogleTest's headers cost more
# than most test files do: names in their anonymous namespaces must not collide.
function(sluice_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(test_${name} ${arg_SOURCES})
  target_link_libraries(test_${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  string(COMPARE NOTEQUAL "${SLUICE_SANITIZE}" "" sanitized)
  target_compile_definitions(test_${name} PRIVATE SLUICE_SANITIZED=${sanitized})
  set_target_properties(test_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
  sluice_configure_test(test_${name})
  if(SLUICE_SANITIZE AND NOT name MATCHES "${SLUICE_SANITIZED_TESTS}")
    return()
  endif()
  add_dependencies(test_programs test_${name})
  # Ranks on threads yield while they wait, which takes a hundred times as long beside a busy process.
  set(alone OFF)
  if(name MATCHES "^(runtime_ranks|distributed|factors|predict|uses)$")
    set(alone ON)
  endif()
  gtest_discover_tests(test_${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 TEST_FILTER ${test_filter}
    PROPERTIES LABELS ${name} TIMEOUT 300 RUN_SERIAL ${alone})
endfunction()

# Lets Open MPI run in a container, with more ranks than cores.
set(mpi_environment SLUICE_TEST_MPI=1 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe PRTE_MCA_hwloc_default_binding_policy=none)

# Also runs all of test_<name> under mpirun, on each of these numbers of ranks.
function(sluice_mpi_test name)
  if(NOT SLUICE_HAS_MPI)
    return()
  endif()
  add_dependencies(test_${name} sluice_mpi)
  set_target_properties(test_${name} PROPERTIES BUILD_RPATH $ORIGIN/../lib)
  foreach(ranks IN LISTS ARGN)
    add_test(NAME mpi.${name}.${ranks}
      COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:test_${name}> --gtest_brief=1)
    set_tests_properties(mpi.${name}.${ranks}
      PROPERTIES LABELS mpi TIMEOUT 300 PROCESSORS ${ranks} ENVIRONMENT "${mpi_environment}")
  endforeach()
endfunction()

add_subdirectory(support)
add_subdirectory(emulator)
add_subdirectory(runtime)
add_subdirectory(kernels)
add_subdirectory(io)
add_subdirectory(matrices)
add_subdirectory(solver)

# scripts/consumers builds this one outside the checkout. Here it only gives the linter its flags.
add_executable(consumer EXCLUDE_FROM_ALL consumers/solve.cpp)
target_link_libraries(consumer PRIVATE sluice::sluice)
