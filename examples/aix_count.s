# int count(void) returns how often it has been called, on 64-bit AIX.
#
#   objsmith as --triple=powerpc64-ibm-aix examples/aix_count.s -o count.o

# A function's name stands for its descriptor: the address of its code, its TOC, and an environment.
.globl count[DS]
.csect count[DS], 3
  .llong .count, TOC[TC0], 0

.globl .count
.csect .text[PR]
.count:
  ld r4, calls[TC](r2)
  lwa r3, 0(r4)
  addi r3, r3, 1
  stw r3, 0(r4)
  blr

.csect calls[RW]
  .long 0

.toc
  .tc calls[TC], calls[RW]
