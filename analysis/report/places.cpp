#include "analysis/report/places.h"

namespace ti::report {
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

std::string Place::location() const { return location_of(frame(lead)); }

std::string Place::context() const {
  std::string text = lead != 0 ? "via " + name_of_frame(frame(0)) : "";
  for (size_t index : from) text += (text.empty() ? "from " : ", from ") + name_of_frame(frame(index));
  return text;
}

std::string Place::describe() const {
  Frame own = frame(lead);
  if (own.file.empty()) return call;
  return call + " at " + location() + (has_only_a_name(own) ? " in " + own.function : "") + in_brackets(context());
}

std::string Place::brief() const {
  return has_only_a_name(frame(lead)) ? call + " in " + frame(lead).function + in_brackets(context())
                                      : describe();
}

std::string Place::as_landmark() const {
  Frame own = frame(lead);
  if (own.line != 0) return location() + (lead == 0 ? in_brackets(context()) : "");
  return has_only_a_name(own) ? call + " in " + own.function : describe();
}

std::string Place::as_work() const {
  return (function.empty() ? "at " : "in " + function + ", at ") + location_of(frame(0));
}

PlaceId Places::look_up(const Site* site, std::string_view call) {
  static const Site unknown;
  if (site == nullptr) site = &unknown;
  auto [known, is_new_site] = by_site_.try_emplace({site, call});
  if (!is_new_site) return known->second;
  auto [entry, is_new] = by_line_.try_emplace({site->line, site->file, call, site->callers}, places_.size());
  if (is_new) places_.push_back({std::string(call), site->file, site->line, site->function, site->callers});
  return known->second = entry->second;
}

}  // namespace ti::report
