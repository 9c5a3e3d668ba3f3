#pragma once

#include <string>
#include <string_view>

namespace ti {

// Quantities in SimGrid's units, in those that ti prints, and in their usual spellings. A bare number is
// seconds, bytes a second, flop/s or bytes. Each throws InputError for anything but a finite amount of zero
// or more.
double parse_seconds(std::string_view text);
double parse_bandwidth(std::string_view text);
double parse_speed(std::string_view text);
double parse_bytes(std::string_view text);
// What follows the number; empty for a bare one.
std::string_view unit_of(std::string_view text);
// A finite number of either sign, with no unit.
double parse_number(std::string_view text);

// For people: "1.25 ms", "10 Gbit/s", "32 kB".
std::string format_seconds(double seconds);
std::string format_bandwidth(double bytes_per_second);
std::string format_bytes(double bytes);

}  // namespace ti
