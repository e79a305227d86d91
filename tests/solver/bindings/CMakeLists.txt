sluice_test(bindings SOURCES c_factors_test.cpp c_interface_test.cpp eigen_test.cpp library_test.cpp process_test.cpp
  LIBRARIES sluice::sluice Eigen3::Eigen Threads::Threads)
target_compile_options(test_bindings PRIVATE -O0)  # Eigen takes long to optimize.
