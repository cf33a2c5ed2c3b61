/* What a model looks like from C, as both its object and its header need to know. */
#ifndef CODEGEN_INTERFACE_H
#define CODEGEN_INTERFACE_H

#include "codegen/codegen.h"

/* A call is refused if any size in it might reach this many bytes. No machine has as many, and
 * sums of sizes, and a size for each thread, stay far from overflow. */
#define SIZE_LIMIT (INT64_C(1) << 52)

/* The same for any one tensor, and for a context's memory, where pointers have 32 bits. */
#define NARROW_SIZE_LIMIT (INT64_C(1) << 31)

/* The tensors of a call are the inputs and then the outputs, less those that are state. */
int input_count(const ir_graph *g);
int tensor_count(const ir_graph *g);
const ir_port *tensor_port(const ir_graph *g, int i);
/* The elements, and the bytes, that the caller provides. */
dim tensor_capacity(const ir_graph *g, int i);
dim tensor_bytes(const ir_graph *g, int i);

tg_dim_source dim_source(dim symbol);
bool has_dims_from(const program *p, tg_dim_source source);
/* Whether NAME_run takes a NAME_dims. */
bool takes_dims(const program *p);

/* The one whose code NAME_init runs. */
const ir_cpu *least_cpu(const program *p);
/* NAME_init's buffer holds the context, its state, and from this offset on, the workspace. */
int64_t init_workspace_offset(const program *p);

codegen_bytes header_text(const program *p, const char *name);

#endif
