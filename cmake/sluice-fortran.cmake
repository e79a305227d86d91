# A compiled Fortran module suits only the compiler that made it. So the module is installed as source, and built in the
# project that uses it: this adds the target sluice::fortran, if Fortran is enabled.
function(sluice_add_fortran_module include_dir)
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if(TARGET sluice::fortran OR NOT "Fortran" IN_LIST languages)
    return()
  endif()
  set(modules ${CMAKE_CURRENT_BINARY_DIR}/sluice_modules)
  add_library(sluice_fortran STATIC EXCLUDE_FROM_ALL ${include_dir}/sluice/sluice.f90)
  add_library(sluice::fortran ALIAS sluice_fortran)
  set_target_properties(sluice_fortran PROPERTIES Fortran_MODULE_DIRECTORY ${modules} POSITION_INDEPENDENT_CODE ON)
  target_include_directories(sluice_fortran INTERFACE ${modules})
  target_link_libraries(sluice_fortran PUBLIC sluice::sluice)
endfunction()
