# A project of someone else's that uses sluice. scripts/consumers copies it out of the checkout and builds it.
cmake_minimum_required(VERSION 3.22)
project(consumer ${LANGUAGE})

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(sluice GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${COMMIT})
  FetchContent_MakeAvailable(sluice)
else()
  find_package(sluice 0.1 REQUIRED)
endif()

if(LANGUAGE STREQUAL C)
  add_executable(solve solve.c)
else()
  add_executable(solve solve.cpp)
endif()
target_link_libraries(solve PRIVATE sluice::sluice)
