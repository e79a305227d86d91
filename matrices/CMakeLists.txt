sluice_library(matrices generate.cpp)
target_link_libraries(sluice_matrices PUBLIC sluice::io)
# A fused multiply-add would change the last bits of the values from one machine to the next.
target_compile_options(sluice_matrices PRIVATE -ffp-contract=off)
