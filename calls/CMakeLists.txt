add_executable(print_calls print_calls.cpp)
set_target_properties(print_calls PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(print_calls PRIVATE -O0)
