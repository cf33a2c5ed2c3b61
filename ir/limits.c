/* Holding what has been spent against the limits. */
#include "ir/context.h"

void ir_spend(ir_context *cx, int64_t steps)
{
    ir_costs *costs = &cx->costs;
    costs->steps += steps;
    if (costs->overrun &&
        (costs->steps > costs->last_step || cx->arena.allocated > costs->last_byte))
        longjmp(*costs->overrun, 1);
}
