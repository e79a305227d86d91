sluice_test(runtime
  SOURCES coherence_test.cpp failures_test.cpp fork_test.cpp gpu_test.cpp parallel_test.cpp random_graph_test.cpp
          scheduling_test.cpp scope_test.cpp settings_test.cpp task_graph_test.cpp task_test.cpp
  LIBRARIES sluice_test_support)
target_include_directories(test_runtime PRIVATE ${PROJECT_SOURCE_DIR}/runtime)

if(SLUICE_HAS_CUDA)
  target_sources(test_runtime PRIVATE cuda_kernels.cu)
  set_source_files_properties(cuda_kernels.cu PROPERTIES COMPILE_OPTIONS --expt-relaxed-constexpr)
else()
  target_sources(test_runtime PRIVATE no_cuda_kernels.cpp)
endif()

# The manual's first example is compiled from the manual, and linked with the runtime alone.
set(manual ${PROJECT_SOURCE_DIR}/docs/runtime.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${manual})
file(READ ${manual} example)
string(REGEX MATCH "```cpp\n([^`]*)```" example "${example}")
set(example "${CMAKE_MATCH_1}")
file(CONFIGURE OUTPUT example.cpp CONTENT "@example@" @ONLY)
add_executable(runtime_example ${CMAKE_CURRENT_BINARY_DIR}/example.cpp)
target_link_libraries(runtime_example PRIVATE sluice::runtime)
sluice_configure(runtime_example)
add_dependencies(test_programs runtime_example)
add_test(NAME Manual.TheRuntimeExampleRuns COMMAND runtime_example)
set_tests_properties(Manual.TheRuntimeExampleRuns PROPERTIES LABELS runtime PASS_REGULAR_EXPRESSION "^sum 8002000\n$")

add_subdirectory(mpi)
