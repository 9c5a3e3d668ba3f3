#include "platform/zones/star.h"

#include <algorithm>

#include "support/error.h"

namespace ti {

Star::Spoke& Star::spoke(uint32_t member) {
  if (member >= spokes_.size()) spokes_.resize(member + 1);
  return spokes_[member];
}

void Star::attach(uint32_t member, LinkId up, LinkId down) {
  if (spoke(member).up) throw InputError("this host has its links already");
  spoke(member) = {true, up, down};
}

void Star::attach_router(uint32_t member) { spoke(member).attached = true; }

void Star::set_backbone(LinkId backbone) {
  if (backbone_) throw InputError("the zone has a backbone already");
  backbone_ = backbone;
}

bool Star::route(uint32_t from, uint32_t to, Path& path) const {
  if (std::max(from, to) >= spokes_.size() || !spokes_[from].attached || !spokes_[to].attached) return false;
  size_t start = path.links.size();
  for (std::optional<LinkId> link : {spokes_[from].up, backbone_, spokes_[to].down})
    if (link && std::find(path.links.begin() + start, path.links.end(), *link) == path.links.end())
      path.add(*link);
  return true;
}

}  // namespace ti
