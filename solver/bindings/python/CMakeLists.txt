find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# The module holds the whole solver, so that a wheel needs no libsluice.
nanobind_add_module(sluice_python NB_SUPPRESS_WARNINGS batch.cpp factors.cpp module.cpp)
target_compile_definitions(sluice_python PRIVATE SLUICE_VERSION="${PROJECT_VERSION}")
target_link_libraries(sluice_python PRIVATE sluice_untyped)
target_link_options(sluice_python PRIVATE LINKER:--exclude-libs,ALL)
sluice_configure(sluice_python)
# There lies libsluice_mpi, and there pip puts the cuBLAS of CUDA 13 and of CUDA 12.
sluice_fix_search_path(sluice_python $ORIGIN $ORIGIN/../nvidia/cu13/lib $ORIGIN/../nvidia/cublas/lib)
install(TARGETS sluice_python LIBRARY DESTINATION sluice COMPONENT python EXCLUDE_FROM_ALL)

# The package is also laid out in the build folder, for PYTHONPATH=build/python.
set(package ${PROJECT_BINARY_DIR}/python/sluice)
set_target_properties(sluice_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
foreach(source __init__ _arrays _batch _errors _factors _homes _lu _ranks _schur torch)
  configure_file(sluice/${source}.py ${package}/${source}.py COPYONLY)
endforeach()

if(SLUICE_HAS_MPI)
  add_dependencies(sluice_python sluice_mpi)
  install(TARGETS sluice_mpi LIBRARY DESTINATION sluice COMPONENT python EXCLUDE_FROM_ALL)
  file(CREATE_LINK ../../lib/libsluice_mpi.so ${package}/libsluice_mpi.so SYMBOLIC)
endif()
