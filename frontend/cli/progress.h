/* One line on stderr that shows how a slow compilation is getting on. */
#ifndef FRONTEND_CLI_PROGRESS_H
#define FRONTEND_CLI_PROGRESS_H

#include "ir/context.h"

/* Becomes the context's watcher until its arena is freed, if stderr is a terminal that can erase a
 * line. The line is gone when ir_pause returns, and stays away until the next stage. */
void progress_show(ir_context *cx);

#endif
