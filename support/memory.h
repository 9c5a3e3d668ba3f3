#pragma once

namespace ti {

// Puts the heap, beyond its first megabyte, on huge pages where the system offers them. A large replay visits
// its ranks cold, and otherwise spends much of its time on page faults and TLB misses. Call it first in main.
void use_huge_pages();

// The most bytes that this process could have: the machine's memory, or less under `ulimit -v`.
double memory_limit();

}  // namespace ti
