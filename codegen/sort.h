/* One task of a sort's kernel. */
#ifndef CODEGEN_SORT_H
#define CODEGEN_SORT_H

#include "codegen/emitter.h"
#include "passes/sort.h"

void emit_sort(emitter *e, const sort *s, ll_value row);

#endif
