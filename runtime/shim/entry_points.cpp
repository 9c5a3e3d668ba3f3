// In assembly, because a jump leaves all arguments and the return address as they are, which C++ cannot
// promise. dlsym's answer depends on that address, and so does a call's site.

#include "runtime/shim/entry_points.h"

// clang-format off
#if defined(__x86_64__)
asm(R"(
.macro shim_jump
  mov $shim_index, %r11d
  jmp *shim_targets + 8 * shim_index(%rip)
.endm
.macro shim_jump_from_dlsym
  mov $-1, %r11d
  jmp shim_ask
.endm
.macro shim_ask_and_jump
  .irp register, rax, rdi, rsi, rdx, rcx, r8, r9
    push %\register
    .cfi_adjust_cfa_offset 8
  .endr
  sub $64, %rsp
  .cfi_adjust_cfa_offset 64
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movq %xmm\n, 8 * \n(%rsp)
  .endr
  mov %rsi, %rcx
  mov %rdi, %rdx
  mov 120(%rsp), %rsi
  mov %r11d, %edi
  call shim_find_target
  mov %rax, %r11
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movq 8 * \n(%rsp), %xmm\n
  .endr
  add $64, %rsp
  .cfi_adjust_cfa_offset -64
  .irp register, r9, r8, rcx, rdx, rsi, rdi, rax
    pop %\register
    .cfi_adjust_cfa_offset -8
  .endr
  jmp *%r11
.endm
)");
#elif defined(__aarch64__)
asm(R"(
.macro shim_jump
  mov w17, shim_index
  adrp x16, shim_targets + 8 * shim_index
  ldr x16, [x16, :lo12:shim_targets + 8 * shim_index]
  br x16
.endm
.macro shim_jump_from_dlsym
  mov w17, -1
  b shim_ask
.endm
.macro shim_ask_and_jump
  stp x29, x30, [sp, -144]!
  .cfi_adjust_cfa_offset 144
  .cfi_rel_offset x30, 8
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    str x\n, [sp, 16 + 8 * \n]
    str d\n, [sp, 80 + 8 * \n]
  .endr
  mov x3, x1
  mov x2, x0
  mov x1, x30
  mov w0, w17
  bl shim_find_target
  mov x16, x0
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    ldr x\n, [sp, 16 + 8 * \n]
    ldr d\n, [sp, 80 + 8 * \n]
  .endr
  ldp x29, x30, [sp], 144
  .cfi_adjust_cfa_offset -144
  .cfi_restore x30
  br x16
.endm
)");
#else
#error "The shim's jumps are written for x86-64 and AArch64"
#endif

asm(R"(
.macro shim_function name, body
  .type \name, %function
  .p2align 4
\name:
  .cfi_startproc
  \body
  .cfi_endproc
  .size \name, . - \name
.endm
.macro shim_entry name
  .globl \name
  shim_function \name, shim_jump
  .set shim_index, shim_index + 1
.endm

.pushsection .text
.set shim_index, 0
shim_function shim_ask, shim_ask_and_jump
.globl dlsym
shim_function dlsym, shim_jump_from_dlsym
)"
#define TI_CALL(name, ...) "shim_entry MPI_" #name "\nshim_entry PMPI_" #name "\n"
#include "calls/recorded.def"
#define TI_DISPATCHER(name) "shim_entry " #name "\n"
#include "runtime/dispatchers.def"
// Open MPI 4.1 has MPI 4's persistent collectives under these names.
R"(
.irp call, Allgather, Allgatherv, Allreduce, Alltoall, Alltoallv, Alltoallw, Barrier, Bcast, Exscan, Gather, Gatherv, Reduce, Reduce_scatter, Reduce_scatter_block, Scan, Scatter, Scatterv, Neighbor_allgather, Neighbor_allgatherv, Neighbor_alltoall, Neighbor_alltoallv, Neighbor_alltoallw
  .globl MPIX_\call\()_init, PMPIX_\call\()_init
  .set MPIX_\call\()_init, MPI_\call\()_init
  .set PMPIX_\call\()_init, PMPI_\call\()_init
.endr
.popsection
.pushsection .data
.p2align 3
.globl shim_targets
.hidden shim_targets
shim_targets:
.rept shim_index
  .quad shim_ask
.endr
.popsection
)");
// clang-format on
