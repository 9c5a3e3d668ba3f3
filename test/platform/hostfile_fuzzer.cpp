#include <cstdlib>

#include "platform/hostfile.h"
#include "support/error.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  try {
    for (const ti::HostfileEntry& entry : ti::parse_hostfile({data, size}, "fuzz.txt", 1000))
      if (entry.name.empty() || entry.slots == 0) std::abort();
  } catch (const ti::InputError&) {
  }
  return 0;
}
