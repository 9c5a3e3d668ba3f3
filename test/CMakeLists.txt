# Each folder here mirrors a source folder. Its *_test.cpp files make one GoogleTest program, its
# *_fuzzer.cpp files one libFuzzer program each, and the rest is run by lit.

find_package(GTest REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)
find_program(PYTHON python3 PATHS /usr/bin NO_DEFAULT_PATH REQUIRED)
find_file(LIT lit.py PATHS /usr/lib/llvm-19/build/utils/lit REQUIRED)
set(TICC_SHARED ${PROJECT_SOURCE_DIR}/../shared CACHE PATH "Outside test files; their tests skip without it")
set(TICC_FUZZ_SECONDS 10 CACHE STRING "How long ctest runs each fuzzer")

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

function(add_unit_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  if(NOT sources OR NOT TARGET ticc_${folder})
    return()
  endif()
  add_executable(${folder}_test ${sources})
  set_target_properties(${folder}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  # Optimising the tests themselves takes longer than it saves.
  target_compile_options(${folder}_test PRIVATE -O0)
  target_link_libraries(${folder}_test PRIVATE ticc_${folder} GTest::gmock GTest::gtest_main ${RAPIDCHECK})
  add_test(NAME unit.${folder} COMMAND ${folder}_test --gtest_brief=1 WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(unit.${folder} PROPERTIES LABELS unit ENVIRONMENT "RC_PARAMS=seed=1;TICC_SHARED=${TICC_SHARED}")
endfunction()

# NAME_fuzzer.cpp starts from the files in seeds/NAME.
function(add_fuzzers folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_fuzzer.cpp)
  foreach(source IN LISTS sources)
    get_filename_component(fuzzer ${source} NAME_WE)
    if(NOT TICC_SANITIZE)
      # Never built, but it gives clang-tidy the file's command line.
      add_library(${fuzzer} OBJECT EXCLUDE_FROM_ALL ${source})
      target_link_libraries(${fuzzer} PRIVATE ticc_${folder})
      continue()
    endif()
    string(REPLACE _fuzzer "" name ${fuzzer})
    add_executable(${fuzzer} ${source})
    set_target_properties(${fuzzer} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(${fuzzer} PRIVATE ticc_${folder} -fsanitize=fuzzer)
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/corpus/${name})
    add_test(NAME fuzz.${name} COMMAND ${fuzzer} -seed=1 -max_total_time=${TICC_FUZZ_SECONDS} -timeout=60
      corpus/${name} ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/seeds/${name})
    set_tests_properties(fuzz.${name} PROPERTIES LABELS fuzz)
  endforeach()
endfunction()

function(add_lit_tests folder)
  file(GLOB tests CONFIGURE_DEPENDS ${folder}/*.test)
  if(tests AND TICC_RECORDER)
    add_test(NAME lit.${folder} COMMAND ${PYTHON} ${LIT} -j1 -v ${CMAKE_CURRENT_BINARY_DIR}/${folder})
    set_tests_properties(lit.${folder} PROPERTIES LABELS lit TIMEOUT 1200)
  endif()
endfunction()

file(GLOB folders RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *)
foreach(folder IN LISTS folders)
  add_unit_tests(${folder})
  add_fuzzers(${folder})
  add_lit_tests(${folder})
endforeach()
