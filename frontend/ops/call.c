/* Matches a node with its row's signature, and runs the expansion. */
#include "frontend/ops/formula.h"
#include "frontend/ops/sequence.h"
#include "ir/suggest.h"

void op_abandon(op_call *c)
{
    longjmp(*c->abandon, 1);
}

void op_fail(op_call *c, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *message = arena_vprintf(&c->cx->arena, format, args);
    va_end(args);
    ir_poison(c->b, "%s", message);
    op_abandon(c);
}

ir_value op_checked(op_call *c, ir_value x)
{
    if (ir_is_poison(x))
        op_abandon(c);
    return x;
}

ir_value *op_values(const op_call *c, int64_t count)
{
    return NEW_ARRAY(&c->cx->arena, ir_value, count);
}

void op_allocate(op_call *c, ir_tensor *t)
{
    if (!ir_tensor_allocate(c->cx, &c->node->origin, t))
        op_abandon(c);
}

static const op_word *operand_word(const op_call *c, int operand)
{
    const op_words *words = &c->node->signature->operands;
    return &words->at[MIN(operand, words->count - 1)];
}

const char *op_operand_name(const op_call *c, int operand)
{
    return operand_word(c, operand)->name;
}

ir_value op_ranked(op_call *c, int operand, int least, int most)
{
    ir_value x = c->in[operand];
    if (rank(x) < least || rank(x) > most) {
        const char *bound = rank(x) < least ? "at least " : "at most ";
        op_fail(c, "operand '%s' is %s, but its rank must be %s%d", op_operand_name(c, operand),
                ir_type_text(c->cx, &x->type), least == most ? "" : bound,
                rank(x) < least ? least : most);
    }
    return x;
}

ir_value op_scalar(op_call *c, int operand)
{
    ir_value x = c->in[operand];
    op_require(c, dim_is(element_count(c, x), 1), "operand '%s' is %s, but must have one element",
               op_operand_name(c, operand), ir_type_text(c->cx, &x->type));
    return reshape(c, x, (ir_shape){0});
}

bool op_wants(const op_call *c, int result)
{
    return result < c->n_out && *c->node->source->outputs.at[result];
}

static const char *word_list(arena *a, const op_words *words)
{
    const char *list = words->count ? words->at[0].name : "none";
    for (int i = 1; i < words->count; i++)
        list = arena_printf(a, "%s, %s", list, words->at[i].name);
    return list;
}

/* An operand may be given as an attribute, so its name counts too. */
static const char *nearest_word(arena *a, const op_signature *s, const char *wrong)
{
    model_names names = {0};
    for (int i = 0; i < s->attributes.count; i++)
        PUSH(a, names, s->attributes.at[i].name);
    for (int i = 0; i < s->operands.count; i++)
        if (!s->operands.at[i].repeated)
            PUSH(a, names, s->operands.at[i].name);
    const char *nearest = suggest_nearest(wrong, names.count, names.at);
    return nearest ? arena_printf(a, "did you mean '%s'? Besides its operands, ", nearest) : "";
}

static bool is_given(const op_call *c, int operand)
{
    return operand < c->n_in && *c->node->source->inputs.at[operand];
}

static bool check_attribute(const op_call *c, const model_attr *attr)
{
    const op_signature *s = c->node->signature;
    const ir_origin *origin = &c->node->origin;
    int operand = op_find_word(&s->operands, attr->name);
    bool is_operand = operand >= 0 && !s->operands.at[operand].repeated;
    if (!is_operand && op_find_word(&s->attributes, attr->name) < 0)
        return ir_fail(c->cx, origin, "unknown attribute '%s'; %sthe attributes of %s are: %s",
                       attr->name, nearest_word(&c->cx->arena, s, attr->name), s->row->name,
                       word_list(&c->cx->arena, &s->attributes));
    if (op_attr(c, attr->name) != attr || (is_operand && is_given(c, operand)))
        return ir_fail(c->cx, origin, "'%s' is given twice; keep one", attr->name);
    return true;
}

static bool check_operands(const op_call *c)
{
    const op_words *words = &c->node->signature->operands;
    const ir_origin *origin = &c->node->origin;
    bool repeats = words->count > 0 && words->at[words->count - 1].repeated;
    if (c->n_in > words->count && !repeats)
        return ir_fail(c->cx, origin, "%d operands are too many; the operands of %s are: %s",
                       c->n_in, c->node->source->op, word_list(&c->cx->arena, words));
    for (int i = 0; i < MAX(words->count, c->n_in); i++) {
        const op_word *word = operand_word(c, i);
        bool may_skip = word->optional && !(word->repeated && i < c->n_in);
        if (!may_skip && !is_given(c, i) && !op_attr(c, word->name))
            return ir_fail(c->cx, origin, "operand '%s' is missing; the operands of %s are: %s",
                           word->name, c->node->source->op, word_list(&c->cx->arena, words));
    }
    return true;
}

bool op_check_signature(const op_call *c)
{
    const op_signature *s = c->node->signature;
    const ir_origin *origin = &c->node->origin;
    bool ok = check_operands(c);
    for (int i = 0; i < c->attrs.count; i++)
        ok &= check_attribute(c, &c->attrs.at[i]);
    for (int i = 0; i < s->attributes.count; i++)
        if (s->attributes.at[i].required && !op_attr(c, s->attributes.at[i].name))
            ok = ir_fail(c->cx, origin, "attribute '%s' is required; add it",
                         s->attributes.at[i].name);
    if (c->n_out == 0)
        ok = ir_fail(c->cx, origin, "the node has no result; name one");
    if (s->row->results != ANY_COUNT && c->n_out > s->row->results)
        ok = ir_fail(c->cx, origin, "%d results are too many; %s has at most %d", c->n_out,
                     s->row->name, s->row->results);
    return ok;
}

/* For operands given as attributes: that of the other operands, or else what holds them all. */
static ir_dtype common_dtype(const op_call *c)
{
    ir_dtype common = IR_I64;
    for (int i = 0; i < c->n_in; i++) {
        const op_word *word = operand_word(c, i);
        const model_attr *attr = op_attr(c, word->name);
        if (word->own_dtype)
            continue;
        if (c->in[i])
            return ir_part_dtype(dtype(c->in[i]));
        if (attr && op_attr_dtype(attr) != IR_I64)
            common = ir_part_dtype(op_attr_dtype(attr));
    }
    return common;
}

static void complete_operands(op_call *c)
{
    const op_words *words = &c->node->signature->operands;
    int n_single = words->count - (words->count > 0 && words->at[words->count - 1].repeated);
    ir_value *in = op_values(c, MAX(c->n_in, words->count));
    for (int i = 0; i < c->n_in; i++) {
        in[i] = c->in[i];
        op_require(c, !op_as_sequence(in[i]) || operand_word(c, i)->any_kind,
                   "operand '%s' is a sequence or an optional value, but must be a tensor",
                   op_operand_name(c, i));
    }
    c->in = in;
    c->n_in = MAX(c->n_in, n_single);
    ir_dtype common = common_dtype(c);
    for (int i = 0; i < c->n_in; i++) {
        const op_word *word = operand_word(c, i);
        const model_attr *attr = op_attr(c, word->name);
        if (attr)
            in[i] = op_attr_value(c, attr, word->own_dtype ? op_attr_dtype(attr) : common);
        op_require(c, in[i] || (word->optional && !word->repeated),
                   "operand '%s' is missing; the caller must give it", word->name);
        op_require(c, !is_complex(in[i]) || word->may_be_complex,
                   "operand '%s' is %s, but %s takes no complex value there; use Real, Imag or Abs",
                   word->name, ir_dtypes[dtype(in[i])].name, c->node->signature->row->name);
    }
}

static void run_row(op_call *c, const op_row *row)
{
    complete_operands(c);
    c->variant = row->variant;
    c->out = op_values(c, MAX(c->n_out, row->results));
    ir_dtype given = row->takes == AS_GIVEN ? IR_F32 : ir_part_dtype(dtype(c->in[0]));
    if (row->takes == FLOATS)
        op_require(c, ir_is_float(given), "operand '%s' is %s, but must be a float; add a Cast",
                   op_operand_name(c, 0), ir_dtypes[given].name);
    for (int i = 0; i < c->n_in && row->takes != AS_GIVEN; i++)
        if (c->in[i] && (ir_is_half(given) || operand_word(c, i)->own_dtype))
            c->in[i] = widen(c, c->in[i]);

    ir_value first = row->expand(c);
    c->out[0] = first;
    for (int i = 0; i < c->n_out; i++) {
        if (!op_wants(c, i))
            continue;
        op_require(c, c->out[i], "result %d is not available with these operands; leave it out", i);
        if (ir_is_half(given) && dtype(c->out[i]) == IR_F32)
            c->out[i] = convert(c, c->out[i], given);
        op_checked(c, c->out[i]);
    }
}

static bool run_to_end(op_call *c)
{
    if (setjmp(*c->abandon) != 0)
        return false;
    run_row(c, c->node->signature->row);
    return true;
}

bool op_expand(op_call *c)
{
    jmp_buf abandon;
    int earlier_errors = c->cx->errors.count;
    c->abandon = &abandon;
    bool ended = run_to_end(c);
    c->abandon = NULL;
    return ended && c->cx->errors.count == earlier_errors;
}
