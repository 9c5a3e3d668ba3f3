// Platforms from SimGrid's XML, versions 3 to 4.1. Both functions throw InputError.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "platform/network.h"

namespace ti {

// A <prop> of a zone or cluster whose id starts with "ti/" joins the platform's config. SimGrid would refuse
// it inside <config>, but ignores it there.
std::unique_ptr<Network> parse_platform(std::string_view xml, const std::string& file);
std::unique_ptr<Network> load_platform(const std::string& path);

}  // namespace ti
