#pragma once

namespace ti {

// Puts the heap, beyond its first megabyte, on huge pages where the system offers them. A large replay visits
// its ranks cold, and otherwise spends much of its time on page faults and TLB misses. Call it first in main.
void use_huge_pages();

}  // namespace ti
