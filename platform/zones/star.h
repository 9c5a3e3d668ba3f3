// A zone with routing="Cluster": each host has its own links to a centre.
#pragma once

#include <optional>
#include <vector>

#include "platform/zone.h"

namespace ti {

class Star final : public Zone {
 public:
  // Both throw InputError when repeated.
  void attach(uint32_t member, LinkId up, LinkId down);
  void set_backbone(LinkId backbone);
  // A router sits at the centre, with no links of its own.
  void attach_router(uint32_t member);

  bool route(uint32_t from, uint32_t to, Path& path) const override;
  bool has_only_cables() const override { return true; }

 private:
  struct Spoke {
    bool attached = false;
    std::optional<LinkId> up;
    std::optional<LinkId> down;
  };

  Spoke& spoke(uint32_t member);

  std::vector<Spoke> spokes_;
  std::optional<LinkId> backbone_;
};

}  // namespace ti
