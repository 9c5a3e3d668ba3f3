#include "trace/named_site.h"

namespace ti {
namespace {

std::string location_of(const Frame& frame) {
  return frame.location().substr(frame.file.find_last_of('/') + 1);
}

bool has_only_a_name(const Frame& frame) { return frame.line == 0 && !frame.function.empty(); }

std::string name_of_frame(const Frame& frame) {
  return has_only_a_name(frame) ? frame.function : location_of(frame);
}

std::string in_brackets(const std::string& text) { return text.empty() ? "" : " (" + text + ")"; }

}  // namespace

std::string NamedSite::location() const { return location_of(frame(lead)); }

std::string NamedSite::context() const {
  std::string text = lead != 0 ? "via " + name_of_frame(frame(0)) : "";
  for (size_t index : from) text += (text.empty() ? "from " : ", from ") + name_of_frame(frame(index));
  return text;
}

std::string NamedSite::describe() const {
  Frame own = frame(lead);
  if (own.file.empty()) return call;
  return call + " at " + location() + (has_only_a_name(own) ? " in " + own.function : "") +
         in_brackets(context());
}

std::string NamedSite::brief() const {
  return has_only_a_name(frame(lead)) ? call + " in " + frame(lead).function + in_brackets(context())
                                      : describe();
}

std::string NamedSite::as_landmark() const {
  Frame own = frame(lead);
  if (own.line != 0) return location() + (lead == 0 ? in_brackets(context()) : "");
  return has_only_a_name(own) ? call + " in " + own.function : describe();
}

std::string NamedSite::as_work() const {
  return (function.empty() ? "at " : "in " + function + ", at ") + location_of(frame(0));
}

}  // namespace ti
