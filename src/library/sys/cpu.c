#include "sys/cpu.h"

__asm__(".pushsection .text\n.p2align 4\n" CPU_ROUTINES ".popsection");
