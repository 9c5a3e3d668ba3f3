ticc_library(analysis ticc_trace $<TARGET_NAME_IF_EXISTS:ticc_replay>)
