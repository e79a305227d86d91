add_library(sluice_test_systems STATIC any_solver.cpp jobs.cpp systems.cpp)
target_link_libraries(sluice_test_systems PUBLIC sluice_solver_internals sluice_test_emulator GTest::gtest PRIVATE Eigen3::Eigen)
sluice_configure_test(sluice_test_systems)

sluice_test(api SOURCES hard_systems_test.cpp interface_test.cpp jobs_test.cpp recovery_test.cpp
  gpu_choice_test.cpp memory_test.cpp mixed_test.cpp property_test.cpp
  segments_test.cpp symmetric_test.cpp underflow_test.cpp very_sparse_test.cpp LIBRARIES sluice_test_systems)
sluice_test(allocation SOURCES allocation_test.cpp LIBRARIES sluice_test_systems)
