/* Reads the statements and operands of a recipe, and adds their nodes as it goes. */
#include "tests/differential/recipe.h"

#include <ctype.h>
#include <string.h>

enum { MAX_DEPTH = 2, MAX_RESULTS = 8 };

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define BIT(dtype) (1U << IR_##dtype)
#define FLOATS (BIT(F16) | BIT(BF16) | BIT(F32) | BIT(F64))
#define COMPLEX (BIT(C64) | BIT(C128))
#define UNSIGNED (BIT(U8) | BIT(U16) | BIT(U32) | BIT(U64))
#define INTEGERS (BIT(I8) | BIT(I16) | BIT(I32) | BIT(I64) | UNSIGNED)

/* Where two letters share a class, a recipe can have two of its dtypes. */
static const unsigned dtype_classes[LETTERS] = {
    ['f' - 'a'] = FLOATS,
    ['g' - 'a'] = FLOATS,
    ['w' - 'a'] = BIT(F32) | BIT(F64),
    ['z' - 'a'] = FLOATS | COMPLEX,
    ['c' - 'a'] = COMPLEX,
    ['i' - 'a'] = INTEGERS,
    ['u' - 'a'] = UNSIGNED,
    ['k' - 'a'] = BIT(I32) | BIT(I64),
    ['p' - 'a'] = BIT(I8) | BIT(U8),
    ['q' - 'a'] = BIT(I8) | BIT(U8),
    ['n' - 'a'] = FLOATS | INTEGERS,
    ['m' - 'a'] = FLOATS | INTEGERS | COMPLEX,
    ['r' - 'a'] = FLOATS | INTEGERS | BIT(BOOL),
    ['s' - 'a'] = FLOATS | INTEGERS | BIT(BOOL),
    ['t' - 'a'] = FLOATS | INTEGERS | BIT(BOOL) | COMPLEX,
};

static value *read_operand(reader *r);

static arena *arena_of(reader *r)
{
    return &r->d->cx->arena;
}

static const char *read_word(reader *r, const char *characters)
{
    r->at += strspn(r->at, " ");
    int length = (int)strspn(r->at, characters);
    r->at += length;
    return arena_printf(arena_of(r), "%.*s", length, r->at - length);
}

/* The character after the next word. */
static char after_word(reader *r, const char *characters)
{
    r->at += strspn(r->at, " ");
    return r->at[strspn(r->at, characters)];
}

static void define(reader *r, const char *name, value *v)
{
    *map_slot(arena_of(r), &r->values, name, strlen(name)) = v;
}

/* Follows a text of this file's own, in which x and y are given, and t is a dtype. */
static value *derive(draft *d, const char *text, value *x, value *y, ir_dtype t)
{
    reader r = {.d = d, .at = recipe_chosen(d, text, ""), .bound.dtypes['t' - 'a'] = &t};
    define(&r, "x", x);
    define(&r, "y", y);
    return read_statements(&r);
}

/* Dtypes. */

static unsigned dtypes_named(reader *r, const char *name)
{
    ir_dtype dtype;
    if (model_dtype_from_name(name, &dtype))
        return 1U << dtype;
    const ir_dtype *bound = r->bound.dtypes[*name - 'a'];
    return bound ? 1U << *bound : dtype_classes[*name - 'a'];
}

static ir_dtype settle_dtype(reader *r, const char *name, ir_dtype preferred)
{
    while (!(dtypes_named(r, name) >> preferred & 1))
        preferred =
            draft_one_in(r->d, 8) ? IR_F32 : draft_between(r->d, 0, IR_PORT_DTYPE_COUNT - 1);
    if (!name[1])
        r->bound.dtypes[*name - 'a'] = arena_copy(arena_of(r), &preferred, sizeof preferred);
    return preferred;
}

static ir_dtype any_dtype(reader *r, const char *name)
{
    bool usual = !r->has_operand || draft_one_in(r->d, 3);
    return settle_dtype(r, name, usual ? r->d->favourite : IR_PORT_DTYPE_COUNT);
}

static value *cast(draft *d, value *x, ir_dtype to)
{
    if (x->type.dtype == to)
        return x;
    bool loses_part = ir_is_complex(x->type.dtype) && !ir_is_complex(to);
    return derive(d, loses_part ? "Cast({Real|Imag|Abs}(x)) to=:t" : "Cast(x) to=:t", x, NULL, to);
}

/* Constants. */

static value *literal(reader *r, ir_dtype dtype, numbers list, bool is_list);

/* From the shape of a value that has it. */
static value *symbolic_literal(reader *r, dim extent)
{
    draft *d = r->d;
    for (int i = d->pool.count - 1; i >= 0; i--)
        for (int axis = 0; axis < d->pool.at[i]->type.shape.rank; axis++)
            if (d->pool.at[i]->type.shape.at[axis] == extent) {
                const char *text = arena_printf(
                    arena_of(r), "A=%d; {Gather(Shape(x), [A])|Shape(x) start=A end=A+1}", axis);
                value shape_only = *d->pool.at[i];
                return derive(d, text, &shape_only, NULL, IR_I64);
            }
    draft_retreat(d);
}

static value *joined_literals(reader *r, numbers list)
{
    value *all = NULL;
    for (number *n = list.at; n < list.at + list.count; n++) {
        value *one = dim_is_const(n->whole) ? literal(r, IR_I64, (numbers){n, 1}, true)
                                            : symbolic_literal(r, n->whole);
        all = all ? derive(r->d, "Concat(x, y) axis=0", all, one, IR_I64) : one;
    }
    return all;
}

static value *literal(reader *r, ir_dtype dtype, numbers list, bool is_list)
{
    ir_tensor t = {dtype, is_list, {list.count}, NULL};
    ir_tensor_allocate(r->d->cx, NULL, &t);
    ir_tensor parts = ir_tensor_parts(&t);
    for (int i = 0; i < list.count; i++) {
        dim whole = list.at[i].whole;
        if (whole && !dim_is_const(whole)) {
            value *v = cast(r->d, joined_literals(r, list), dtype);
            return is_list ? v : derive(r->d, "Squeeze(x, [0])", v, NULL, dtype);
        }
        ir_tensor_set(&parts, ir_is_complex(dtype) ? 2 * i : i,
                      whole ? ir_bits_from_int(parts.dtype, whole->constant)
                            : ir_bits_from_double(parts.dtype, list.at[i].real));
    }
    return draft_constant(r->d, t);
}

static numbers read_numbers(reader *r, bool *is_list)
{
    if ((*is_list = after_word(r, "") == '['))
        return read_list(r);
    number n = read_number(r);
    return (numbers){arena_copy(arena_of(r), &n, sizeof n), 1};
}

static value *read_literal(reader *r, ir_dtype dtype)
{
    bool is_list;
    numbers list = read_numbers(r, &is_list);
    return literal(r, dtype, list, is_list);
}

/* Values that fit a pattern. */

/* The subject, with a cast or another rank if it takes that. */
static value *fitted(reader *r, value *x, const char *dtype, const pattern *p)
{
    int rank = x->type.shape.rank;
    if (!pattern_matches(r, p, &x->type.shape)) {
        if (rank == p->count || draft_one_in(r->d, 4))
            return NULL;
        for (; rank < p->count; rank++)
            x = derive(r->d, arena_printf(arena_of(r), "Unsqueeze(x, [0..%d])", rank), x, NULL, 0);
        if (rank > p->count)
            x = derive(r->d,
                       arena_printf(arena_of(r), "Reshape(x, [%d:0,-1])", MAX(p->count - 1, 0)), x,
                       NULL, 0);
        draft_require(r->d, pattern_matches(r, p, &x->type.shape));
    }
    return cast(r->d, x, settle_dtype(r, dtype, x->type.dtype));
}

static value *from_pool(reader *r, const char *dtype, const pattern *p)
{
    for (int i = r->d->pool.count - 1; i >= 0; i--) {
        value *v = r->d->pool.at[i];
        if (dtypes_named(r, dtype) >> v->type.dtype & 1 && draft_one_in(r->d, v->used ? 3 : 1) &&
            pattern_matches(r, p, &v->type.shape)) {
            settle_dtype(r, dtype, v->type.dtype);
            return v;
        }
    }
    return NULL;
}

static pattern broadcastable(reader *r, pattern p)
{
    ir_shape shape = pattern_shape(r, &p);
    pattern narrower = {0};
    int64_t first = draft_one_in(r->d, 2) ? 0 : draft_between(r->d, 0, shape.rank);
    bool thins = draft_one_in(r->d, 3);
    for (int64_t axis = first; axis < shape.rank; axis++) {
        bool unit = (thins || shape.at[axis]->moment >= DIM_FOUND) && draft_one_in(r->d, 2);
        PUSH(arena_of(r), narrower,
             (pattern_item){.extent = unit ? dim_const(r->d->cx, 1) : shape.at[axis]});
    }
    return narrower;
}

static value_range read_range(reader *r)
{
    value_range range = {.given = reader_accept(r, "<")};
    if (range.given) {
        range.lo = read_number(r);
        reader_expect(r, ",");
        range.hi = read_number(r);
        reader_expect(r, ">");
    }
    return range;
}

static value *read_fitting(reader *r)
{
    const char *marks = read_word(r, "=!+~"), *dtype = read_word(r, NAME_CHARACTERS);
    pattern p = read_pattern(r);
    p = strchr(marks, '~') ? broadcastable(r, p) : p;
    bool is_new = strpbrk(marks, "=!+") || *r->at == '<', is_first = !r->has_operand && !is_new;
    value *v = is_first && r->subject ? fitted(r, r->subject, dtype, &p) : NULL;
    v = v || is_new ? v : from_pool(r, dtype, &p);
    if (!v) {
        ir_type type = {.dtype = any_dtype(r, dtype)};
        type.shape = pattern_shape(r, &p);
        leaf_kind kind = strchr(marks, '=')               ? LEAF_CONSTANT
                         : strchr(marks, '!') || is_first ? LEAF_INPUT
                                                          : LEAF_EITHER;
        v = draft_leaf(r->d, type, kind, read_range(r));
        v->used = true;
        if (!is_new)
            PUSH(arena_of(r), r->d->pool, v);
    }
    r->has_operand |= is_first;
    return v;
}

/* Attributes. */

/* The nodes are added to the main graph, where their types can be learnt, and then moved. */
static const model_graph *read_body(reader *r)
{
    arena *a = arena_of(r);
    draft *d = r->d;
    model_graph *body = NEW(a, model_graph);
    int nodes_before = d->graph->nodes.count, pool_before = d->pool.count;
    d->open_bodies++;
    for (; !reader_accept(r, ":"); reader_accept(r, ",")) {
        const char *name = read_word(r, NAME_CHARACTERS);
        reader_expect(r, "=");
        value *stand_in = derive(d, "Identity(x)", read_operand(r), NULL, 0);
        define(r, name, stand_in);
        PUSH(a, body->inputs, (model_port){.name = stand_in->name});
    }
    /* Whatever was made only for the stand-ins will not exist. */
    for (int i = 0; i < body->inputs.count; i++)
        for (int k = pool_before + i; k < d->pool.count; k++)
            if (d->pool.at[k]->name == body->inputs.at[i].name)
                d->pool.at[pool_before + i] = d->pool.at[k];
    d->pool.count = pool_before + body->inputs.count;
    int first = d->graph->nodes.count;
    read_statements(r);
    for (reader_expect(r, "->"); !reader_accept(r, ">"); reader_accept(r, ",")) {
        const char *name = read_operand(r)->name;
        PUSH(a, body->outputs, (model_port){.name = name});
    }
    for (int i = first; i < d->graph->nodes.count; i++)
        PUSH(a, body->nodes, d->graph->nodes.at[i]);
    d->graph->nodes.count = nodes_before;
    d->pool.count = pool_before;
    d->open_bodies--;
    return body;
}

static void read_strings(reader *r, model_attr *attr)
{
    model_names strings = {0};
    attr->is_list = reader_accept(r, "[");
    do {
        reader_expect(r, "'");
        int length = (int)strcspn(r->at, "'");
        PUSH(arena_of(r), strings, arena_printf(arena_of(r), "%.*s", length, r->at));
        r->at += length + 1;
    } while (attr->is_list && (reader_accept(r, ",") || !reader_accept(r, "]")));
    attr->kind = ATTR_STRINGS;
    attr->count = strings.count;
    attr->strings = strings.at;
}

static void read_numeric(reader *r, model_attr *attr)
{
    numbers list = read_numbers(r, &attr->is_list);
    int64_t *ints = NEW_ARRAY(arena_of(r), int64_t, list.count);
    double *floats = NEW_ARRAY(arena_of(r), double, list.count);
    for (int i = 0; i < list.count; i++) {
        dim whole = list.at[i].whole;
        draft_require(r->d, !whole || dim_is_const(whole));
        ints[i] = whole ? whole->constant : 0;
        floats[i] = list.at[i].real;
    }
    attr->count = list.count;
    attr->kind = list.count && !list.at[0].whole ? ATTR_FLOATS : ATTR_INTS;
    if (attr->kind == ATTR_INTS)
        attr->ints = ints;
    else
        attr->floats = floats;
}

static model_attr read_attribute(reader *r)
{
    model_attr attr = {.name = read_word(r, NAME_CHARACTERS), .count = 1};
    reader_expect(r, "=");
    if (reader_accept(r, "<")) {
        attr.kind = ATTR_GRAPH;
        attr.graph = read_body(r);
    } else if (reader_accept(r, ":")) {
        attr.kind = ATTR_STRINGS;
        attr.strings = &ir_dtypes[any_dtype(r, read_word(r, NAME_CHARACTERS))].name;
    } else if (reader_accept(r, "@")) {
        ir_type type = {.dtype = any_dtype(r, read_word(r, NAME_CHARACTERS))};
        pattern p = read_pattern(r);
        type.shape = pattern_shape(r, &p);
        ir_tensor t = draft_tensor(r->d, &type, read_range(r));
        attr.kind = ATTR_TENSOR;
        attr.tensor = arena_copy(arena_of(r), &t, sizeof t);
    } else {
        (r->at[*r->at == '['] == '\'' ? read_strings : read_numeric)(r, &attr);
    }
    return attr;
}

/* Nodes. */

static bool is_at_call(reader *r)
{
    if (after_word(r, NAME_CHARACTERS ".:") != '(')
        return false;
    size_t length = strcspn(r->at, "(");
    return memchr(r->at, ':', length) || (isupper(r->at[0]) && isalnum(r->at[1]));
}

/* It gives the first result. */
static value *read_call(reader *r, int count, const char *const *names)
{
    arena *a = arena_of(r);
    model_node node = {.op = read_word(r, NAME_CHARACTERS ".:")};
    const char *colons = strstr(node.op, "::");
    if (colons) {
        node.domain = arena_printf(a, "%.*s", (int)(colons - node.op), node.op);
        node.op = colons + 2;
    }
    for (reader_expect(r, "("); !reader_accept(r, ")"); reader_accept(r, ",")) {
        value *v = read_operand(r);
        PUSH(a, node.inputs, v ? v->name : "");
        if (v)
            v->used = true;
    }
    while (after_word(r, NAME_CHARACTERS) == '=') {
        model_attr attr = read_attribute(r);
        PUSH(a, node.attrs, attr);
    }
    value *tensors[MAX_RESULTS] = {0};
    for (int i = 0; i < count; i++) {
        value *v = strcmp(names[i], "_") == 0 ? NULL : draft_value(r->d);
        PUSH(a, node.outputs, v ? v->name : "");
        define(r, names[i], v);
        tensors[i] = *names[i] == '_' ? NULL : v;
    }
    draft_node(r->d, node, tensors);
    return tensors[0];
}

static value *read_steps(reader *r, bool keeps_type)
{
    draft *d = r->d;
    value *x = read_operand(r), *y = x;
    reader_expect(r, ")");
    draft_require(d, ++d->depth <= MAX_DEPTH);
    for (int64_t steps = draft_between(d, 1, 2); steps > 0; steps--)
        draft_require(d, (y = recipe_step(d, y)) != NULL);
    d->depth--;
    y = keeps_type ? cast(d, y, x->type.dtype) : y;
    if (!keeps_type || ir_type_equal(&x->type, &y->type))
        return y;
    return derive(d, "{Add|Mul|Sub}(x, {ReduceSum|ReduceMean|ReduceMax}(y) keepdims=0)", x, y, 0);
}

static value *read_keep(reader *r)
{
    const value *now = read_operand(r);
    reader_expect(r, ",");
    value *next = read_operand(r);
    reader_expect(r, ")");
    draft_require(r->d, r->d->open_bodies == 0);
    model_state state = {derive(r->d, "Identity(x)", next, NULL, 0)->name, now->name, NULL, {0}};
    r->d->pool.count--;
    if (ir_shape_is_static(&now->type.shape) && draft_one_in(r->d, 2))
        state.initial = draft_leaf(r->d, now->type, LEAF_CONSTANT, (value_range){0})->name;
    PUSH(arena_of(r), r->d->result->model.states, state);
    return next;
}

static value *read_operand(reader *r)
{
    if (reader_accept(r, "keep("))
        return read_keep(r);
    bool keeps_type = reader_accept(r, "like(");
    if (keeps_type || reader_accept(r, "any("))
        return read_steps(r, keeps_type);
    if (is_at_call(r))
        return read_call(r, 1, (const char *[]){"result"});
    if (strchr("=!+~", *r->at) || (islower(*r->at) && after_word(r, NAME_CHARACTERS) == '['))
        return read_fitting(r);
    if (!islower(*r->at) && *r->at != '_')
        return read_literal(r, IR_I64);
    const char *word = read_word(r, NAME_CHARACTERS);
    if (!reader_accept(r, "("))
        return map_get(&r->values, word, strlen(word));
    value *v = read_literal(r, any_dtype(r, word));
    reader_expect(r, ")");
    return v;
}

static value *read_statement(reader *r)
{
    if (reader_accept(r, "*")) {
        char letter = *r->at;
        r->at += strlen("s=");
        numbers list = read_list(r);
        r->bound.lists[letter - 'a'] = arena_copy(arena_of(r), &list, sizeof list);
        return NULL;
    }
    if (isupper(r->at[0]) && r->at[1] == '=') {
        char letter = *r->at;
        r->at += strlen("K=");
        r->bound.scalars[letter - 'A'] = read_number(r);
        return NULL;
    }
    if (after_word(r, NAME_CHARACTERS ",") != '=')
        return read_operand(r);
    const char *names[MAX_RESULTS];
    int count = 0;
    for (; !reader_accept(r, "="); reader_accept(r, ","))
        names[count++] = read_word(r, NAME_CHARACTERS);
    if (is_at_call(r))
        return read_call(r, count, names);
    value *v = read_operand(r);
    define(r, names[0], v);
    return v;
}

value *read_statements(reader *r)
{
    value *last = NULL;
    for (; after_word(r, "") && strncmp(r->at, "->", 2) != 0; reader_accept(r, ";")) {
        value *v = read_statement(r);
        last = v ? v : last;
    }
    return last;
}
