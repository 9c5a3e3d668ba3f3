ticc_library(trace ticc_support)
