# The settings that all of our targets share.

function(sluice_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set(warnings -Wall -Wextra -Wshadow $<$<BOOL:${SLUICE_WERROR}>:-Werror>)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${warnings}>")
  # In a unity build GCC takes each source for a header.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
  # Without this, position-independent code inlines no function that another file could call.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)
  if(SLUICE_SANITIZE)
    set(sanitize -fsanitize=${SLUICE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${sanitize}>")
    target_link_options(${target} PUBLIC -fsanitize=${SLUICE_SANITIZE})
    # The compilers' own macros for this differ.
    if(SLUICE_SANITIZE MATCHES address)
      target_compile_definitions(${target} PRIVATE SLUICE_ADDRESS_SANITIZER)
    elseif(SLUICE_SANITIZE MATCHES thread)
      target_compile_definitions(${target} PRIVATE SLUICE_THREAD_SANITIZER)
    endif()
  endif()
endfunction()

# For a target that is installed: it gets the same search path for libraries in the build folder. CMake would otherwise
# leave room for changing it, as an empty entry, which stands for the current folder.
function(sluice_fix_search_path target)
  set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH ${ARGN})
  # CMake leaves out the libraries inside the checkout, where conda and pixi may have put their environment.
  get_target_property(fmt_library fmt::fmt LOCATION)
  foreach(library ${fmt_library} ${hwloc_LINK_LIBRARIES} ${openblas_LINK_LIBRARIES} ${metis_LIBRARY} ${amd_LIBRARY}
      ${LibArchive_LIBRARIES} ${MPI_C_LIBRARIES})
    cmake_path(IS_PREFIX CMAKE_SOURCE_DIR ${library} inside)
    if(inside)
      cmake_path(GET library PARENT_PATH folder)
      set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH ${folder})
    endif()
  endforeach()
endfunction()

# Compiles the target's sources folder by folder. They are small and share their headers and templates, so that this
# takes half the time or less. Names in the anonymous namespaces of one folder must not collide.
function(sluice_compile_by_folder target)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source ${sources})
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${SLUICE_UNITY} UNITY_BUILD_MODE GROUP UNITY_BUILD_CODE_AFTER_INCLUDE "#undef SLUICE_INSTANTIATE")
endfunction()

# Moves the target's sources that match `pattern`, but not `exceptions`, to an object library that is built with -O2.
# With less, GCC keeps the empty loops that make and destroy an `Array`, and the linker may choose those copies for all.
function(sluice_optimize_lightly target pattern exceptions)
  if(NOT CMAKE_BUILD_TYPE STREQUAL Release)
    return()
  endif()
  get_target_property(sources ${target} SOURCES)
  set(light ${sources})
  list(FILTER light INCLUDE REGEX ${pattern})
  list(FILTER light EXCLUDE REGEX ${exceptions})
  list(REMOVE_ITEM sources ${light})
  add_library(${target}_light OBJECT ${light})
  foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_FEATURES COMPILE_OPTIONS)
    set_property(TARGET ${target}_light PROPERTY ${property} $<TARGET_PROPERTY:${target},${property}>)
  endforeach()
  target_compile_options(${target}_light PRIVATE -O2)
  sluice_compile_by_folder(${target}_light)
  set_property(TARGET ${target} PROPERTY SOURCES ${sources} $<TARGET_OBJECTS:${target}_light>)
endfunction()

# Test code is optimized a little, and not at all under sanitizers, where optimizing costs more time than it saves.
function(sluice_configure_test target)
  sluice_configure(${target})
  if(NOT SLUICE_SANITIZE)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
  endif()
endfunction()

# A folder's library, sluice::<name>. Other folders see only its include/, and only if they link it.
function(sluice_library name)
  add_library(sluice_${name} STATIC ${ARGN})
  add_library(sluice::${name} ALIAS sluice_${name})
  target_include_directories(sluice_${name}
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  sluice_configure(sluice_${name})
endfunction()
