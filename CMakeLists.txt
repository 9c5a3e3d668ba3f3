cmake_minimum_required(VERSION 3.25)

# The best-tested compiler, if it is there and the user names no other.
find_program(usual_compiler clang++-19 NO_CACHE)
if(usual_compiler AND NOT DEFINED CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  set(CMAKE_C_COMPILER clang-19)
  set(CMAKE_CXX_COMPILER clang++-19)
endif()

project(ticc VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Predict how long an MPI program takes on another machine, and why")

option(TICC_RECORDER "Build the pass, the runtimes and the wrappers" ON)
option(TICC_TESTS "Build the tests" ON)
option(TICC_WERROR "Treat compiler warnings as errors" OFF)
set(TICC_SANITIZE "" CACHE STRING "address for ASan, UBSan and the fuzzers, or thread for TSan")

include(cmake/Targets.cmake)

set(folders toolchain support trace import compute scale semantics platform replay analysis export cli)
if(TICC_RECORDER)
  include(cmake/Toolchain.cmake)
  list(APPEND folders calls pass runtime wrappers spread probes bench)
endif()
foreach(folder IN LISTS folders)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()

include(cmake/Package.cmake)

if(TICC_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()

ticc_group_sources_by_folder(${PROJECT_SOURCE_DIR})
