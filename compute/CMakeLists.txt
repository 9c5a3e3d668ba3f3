ticc_library(compute ticc_trace)
