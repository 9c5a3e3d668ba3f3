#include "trace/text/text_trace.h"

#include "support/error.h"

namespace ti {

std::unique_ptr<Trace> open_text_trace(const std::string& path, const OpenOptions&) {
  throw InputError(path, 0, "this version cannot read text traces");
}

}  // namespace ti
