#include "wrappers/toolchain.h"

const char* const ti::wrappers::wrapper_name = TICC_WRAPPER;
