sluice_test(kernels SOURCES assembly_test.cpp blas_test.cpp factor_test.cpp product_test.cpp
  LIBRARIES sluice::kernels PkgConfig::openblas)
target_include_directories(test_kernels PRIVATE ${PROJECT_SOURCE_DIR}/kernels)

if(TARGET sluice_kernels_avx2 AND NOT SLUICE_SANITIZE)
  add_test(NAME kernels.instruction_sets_stay_apart COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM}
    "-Davx2=$<TARGET_OBJECTS:sluice_kernels_avx2>" "-Davx512=$<TARGET_OBJECTS:sluice_kernels_avx512>"
    -P ${CMAKE_CURRENT_SOURCE_DIR}/instruction_sets.cmake)
  set_tests_properties(kernels.instruction_sets_stay_apart PROPERTIES LABELS kernels)
endif()

sluice_test(device_kernels SOURCES device_kernels_test.cpp symmetric_test.cpp LIBRARIES sluice_test_emulator)
target_include_directories(test_device_kernels PRIVATE ${PROJECT_SOURCE_DIR}/kernels)
