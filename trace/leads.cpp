// Which of a site's frames to name.
//
// The lead is the innermost line of the user's own, unless that lies in a wrapper: a function that is called
// from several lines, does little with MPI, and is not known to do any work. Then it is the wrapper's caller.
// Beyond the lead, a frame is named only where other sites agree up to it and then part.

#include <algorithm>
#include <map>
#include <set>

#include "trace/named_site.h"

namespace ti {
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
std::vector<size_t> candidates_of(const NamedSite& site) {
  std::vector<size_t> frames;
  for (bool takes_any : {false, true}) {
    for (size_t i = 0; i <= site.callers.size(); ++i)
      if (takes_any || is_of_user(site.frame(i))) frames.push_back(i);
    if (!frames.empty()) break;
  }
  return frames;
}

class CallGraph {
 public:
  void add(const NamedSite& site) {
    if (site.call == "compute") {
      function_of(site.frame(0)).works = true;
      return;
    }
    std::vector<size_t> frames = candidates_of(site);
    for (size_t i = 0; i < frames.size(); ++i) {
      Function& function = function_of(site.frame(frames[i]));
      function.lines.insert(site.frame(frames[i]));
      if (i + 1 < frames.size()) function.callers.insert(site.frame(frames[i + 1]));
    }
    Path* path = &roots_[site.call];
    for (size_t i = 0; i <= site.callers.size(); ++i) path = &path->next[site.frame(i)];
  }

  void choose_lead(NamedSite& site) {
    std::vector<size_t> frames = candidates_of(site);
    size_t lead = 0;
    for (size_t i = 0; i + 1 < frames.size() && lead == 0; ++i) {
      Frame frame = site.frame(frames[i]);
      const Function& function = function_of(frame);
      // An address is nothing to change, so its function's name is worth more than its caller's.
      bool is_shared = function.callers.size() > 1;
      if (!is_thin(frame, is_shared && frame.line != 0 ? most_lines_of_a_wrapper : 1)) break;
      if (is_shared) lead = i + 1;
    }
    site.lead = frames[lead];

    site.from.clear();
    const Path* path = &roots_[site.call];
    for (size_t i = 0; i <= site.callers.size(); path = &path->next.at(site.frame(i++)))
      if (i > site.lead && path->next.size() > 1 && site.from.size() < most_further_frames)
        site.from.push_back(i);
    // It may be a wrapper that only one line has called.
    if (site.from.empty() && lead == 0 && frames.size() > 1 && is_thin(site.frame(site.lead), 1))
      site.from.push_back(frames[1]);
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

void choose_leads(std::vector<NamedSite>& sites) {
  CallGraph graph;
  for (const NamedSite& site : sites) graph.add(site);
  for (NamedSite& site : sites)
    if (!site.callers.empty() && site.call != "compute") graph.choose_lead(site);
}

}  // namespace ti
