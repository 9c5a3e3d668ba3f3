find_package(Eigen3 REQUIRED NO_MODULE)
ticc_library(scale ticc_trace)
target_link_libraries(ticc_scale PRIVATE Eigen3::Eigen)
