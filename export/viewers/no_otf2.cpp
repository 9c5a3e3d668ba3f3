// Takes the place of otf2.cpp in a build without that library.

#include "export/formats.h"
#include "support/error.h"

namespace ti {

std::string export_otf2(const ExportJob& /*job*/) {
  throw InputError("this ticc was built without the OTF2 library; choose --format perfetto or paje");
}

}  // namespace ti
