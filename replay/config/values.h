// The values of --cfg options. Each function throws InputError.
#pragma once

#include <string_view>

#include "platform/platform.h"
#include "replay/settings.h"

namespace ti::config {

bool parse_switch(std::string_view text);
// A number above zero, or "THRESHOLD:FACTOR;...".
SizeFactors parse_factors(std::string_view text);
// "THRESHOLD:SECONDS:SECONDS_PER_BYTE;..."
SizeCosts parse_costs(std::string_view text);
// Whole bytes.
int64_t parse_size(std::string_view text);
double above_zero(double value);

// The other way: the keys that give a protocol's factors and overheads.
void add_tables(std::vector<Property>& keys, const std::string& prefix, const Protocol& protocol);

}  // namespace ti::config
