// Takes the place of otf2.cpp in a build without that library.

#include "import/steps.h"
#include "support/error.h"

namespace ti::foreign {

void read_otf2(const std::string& path, Run& /*run*/) {
  throw InputError(path, 0, "this is an OTF2 archive, but this ticc was built without the OTF2 library");
}

}  // namespace ti::foreign
