#pragma once

// For what every action of a replay passes through. Inlined, its small structs stay in registers and its
// switches on constants fold away.
#define TI_INLINE [[gnu::always_inline]] inline
