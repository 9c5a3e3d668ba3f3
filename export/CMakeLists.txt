ticc_library(export ticc_analysis ticc_replay)
