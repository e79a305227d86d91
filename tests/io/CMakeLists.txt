sluice_test(io
  SOURCES containers_test.cpp harwell_boeing_test.cpp large_file_test.cpp market_test.cpp matrix_test.cpp
    triplets_test.cpp vectors_test.cpp write_test.cpp
  LIBRARIES sluice::io LibArchive::LibArchive Threads::Threads)
target_compile_definitions(test_io PRIVATE SLUICE_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures/")

# Lets test_public_files.py see what the reader made of a file.
add_executable(rewrite_matrix rewrite_matrix.cpp)
target_link_libraries(rewrite_matrix PRIVATE sluice::io)
sluice_configure_test(rewrite_matrix)

if(SLUICE_SANITIZE MATCHES fuzzer)
  add_subdirectory(fuzz)
endif()
