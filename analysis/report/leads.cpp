// Which of a place's frames a report names.
//
// The lead is the innermost line of the user's own, unless that lies in a wrapper: a function that is called
// from several lines, does little with MPI, and is not known to do any work. Then it is the wrapper's caller.
// Beyond the lead, a frame is named only where other places agree up to it and then part.

#include <algorithm>
#include <set>

#include "analysis/report/places.h"

namespace ti::report {
namespace {

constexpr size_t most_lines_of_a_wrapper = 4;
constexpr size_t most_further_frames = 3;

bool is_of_user(const Frame& frame) {
  constexpr std::string_view installed[] = {"/usr/include/", "/usr/lib/", "/include/c++/", "/site-packages/",
                                            "/dist-packages/"};
  return frame.line != 0 && std::ranges::none_of(installed, [&](std::string_view folder) {
           return frame.file.find(folder) != std::string::npos;
         });
}

// The frames that may lead, from the innermost out.
std::vector<size_t> candidates_of(const Place& place) {
  std::vector<size_t> frames;
  for (bool takes_any : {false, true}) {
    for (size_t i = 0; i <= place.callers.size(); ++i)
      if (takes_any || is_of_user(place.frame(i))) frames.push_back(i);
    if (!frames.empty()) break;
  }
  return frames;
}

class CallGraph {
 public:
  void add(const Place& place) {
    if (place.call == "compute") {
      function_of(place.frame(0)).works = true;
      return;
    }
    std::vector<size_t> frames = candidates_of(place);
    for (size_t i = 0; i < frames.size(); ++i) {
      Function& function = function_of(place.frame(frames[i]));
      function.lines.insert(place.frame(frames[i]));
      if (i + 1 < frames.size()) function.callers.insert(place.frame(frames[i + 1]));
    }
    Path* path = &roots_[place.call];
    for (size_t i = 0; i <= place.callers.size(); ++i) path = &path->next[place.frame(i)];
  }

  void choose_lead(Place& place) {
    std::vector<size_t> frames = candidates_of(place);
    size_t lead = 0;
    for (size_t i = 0; i + 1 < frames.size() && lead == 0; ++i) {
      Frame frame = place.frame(frames[i]);
      const Function& function = function_of(frame);
      // An address is nothing to change, so its function's name is worth more than its caller's.
      bool is_shared = function.callers.size() > 1;
      if (!is_thin(frame, is_shared && frame.line != 0 ? most_lines_of_a_wrapper : 1)) break;
      if (is_shared) lead = i + 1;
    }
    place.lead = frames[lead];

    place.from.clear();
    const Path* path = &roots_[place.call];
    for (size_t i = 0; i <= place.callers.size(); path = &path->next.at(place.frame(i++)))
      if (i > place.lead && path->next.size() > 1 && place.from.size() < most_further_frames)
        place.from.push_back(i);
    // It may be a wrapper that only one line has called.
    if (place.from.empty() && lead == 0 && frames.size() > 1 && is_thin(place.frame(place.lead), 1))
      place.from.push_back(frames[1]);
  }

 private:
  struct Function {
    std::set<Frame> lines;  // That lead to MPI.
    std::set<Frame> callers;
    bool works = false;
  };
  struct Path {
    std::map<Frame, Path> next;
  };

  Function& function_of(const Frame& frame) {
    return functions_[{frame.line != 0 ? frame.file : "", frame.function}];
  }

  bool is_thin(const Frame& frame, size_t most_lines) {
    const Function& function = function_of(frame);
    return !frame.function.empty() && !function.works && function.lines.size() <= most_lines;
  }

  std::map<std::pair<std::string, std::string>, Function> functions_;
  std::map<std::string, Path> roots_;  // By the MPI function.
};

}  // namespace

void choose_leads(std::vector<Place>& places) {
  CallGraph graph;
  for (const Place& place : places) graph.add(place);
  for (Place& place : places)
    if (!place.callers.empty() && place.call != "compute") graph.choose_lead(place);
}

}  // namespace ti::report
