/* The operator table as a whole: its page in the docs, and every row on operands that make no
 * sense. With --write, rewrites the list in that page. */
#include "frontend/file.h"
#include "frontend/ops/table.h"

#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static const char PAGE[] = "docs/operators.md";
static const char MARK[] =
    "<!-- The rest is written by frontend_operator_table_test --write. -->\n";
enum { TRIALS_PER_ROW = 150 };

static void print_words(FILE *out, const op_words *words)
{
    for (int i = 0; i < words->count; i++) {
        const op_word *w = &words->at[i];
        const char *bold = w->required ? "**" : "";
        fprintf(out, "%s %s%s%s%s%s", i ? "," : "", bold, w->name, bold,
                w->may_be_complex ? "†" : "",
                w->repeated   ? "..."
                : w->optional ? "?"
                              : "");
    }
    fputs(" |", out);
}

static void print_list(arena *a, FILE *out)
{
    for (const op_family *const *family = op_families; *family; family++) {
        fprintf(out,
                "\n### %s\n\n| Operator | Operands | Attributes | Results |\n|---|---|---|---|\n",
                (*family)->title);
        for (int i = 0; i < (*family)->count; i++) {
            op_signature s = op_parse_row(a, &(*family)->rows[i]);
            fprintf(out, "| %s |", s.row->name);
            print_words(out, &s.operands);
            print_words(out, &s.attributes);
            fprintf(out, " %s |\n",
                    s.row->results == ANY_COUNT ? "any" : arena_printf(a, "%d", s.row->results));
        }
    }
    fputs("\n## Refused\n\n| Because it | Operators |\n|---|---|\n", out);
    for (const op_refusal *refusal = op_refusals; refusal->reason; refusal++)
        fprintf(out, "| %s | %s |\n", refusal->reason, refusal->names);
}

/* The page as it is, and as it should be. */
static void read_page(ir_context *cx, const char **found, const char **wanted)
{
    span bytes;
    assert_true(file_map(&(file_set){.cx = cx}, PAGE, &bytes));
    *found = arena_printf(&cx->arena, "%.*s", (int)bytes.size, (const char *)bytes.data);
    const char *mark = strstr(*found, MARK);
    assert_non_null(mark);
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    fprintf(out, "%.*s%s", (int)(mark - *found), *found, MARK);
    print_list(&cx->arena, out);
    fclose(out);
    arena_defer(&cx->arena, free, text);
    *wanted = text;
}

static void the_page_is_current(void **state)
{
    ir_context cx = {0};
    const char *found = NULL, *wanted = NULL;
    read_page(&cx, &found, &wanted);
    if (*state) {
        FILE *out = fopen(PAGE, "w");
        assert_true(out && fputs(wanted, out) >= 0 && fclose(out) == 0);
    } else if (strcmp(found, wanted) != 0) {
        fail_msg("%s is out of date; run this program with --write", PAGE);
    }
    arena_free(&cx.arena);
}

static int below(unsigned *seed, int n)
{
    return rand_r(seed) / 16 % n;
}

static int64_t odd_number(unsigned *seed)
{
    static const int64_t rare[] = {-1, -2, 0, 3, 4, INT32_MAX, INT64_MAX, INT64_MIN};
    return below(seed, 3) ? below(seed, 3) : rare[below(seed, COUNT_OF(rare))];
}

static model_attr odd_attribute(arena *a, const char *name, unsigned *seed)
{
    bool is_list =
        below(seed, 8) < (name[strlen(name) - 1] == 's' || strstr(name, "shape") ? 7 : 2);
    model_attr attr = {name, ATTR_INTS, is_list, is_list ? below(seed, 5) : 1, .ints = NULL};
    int64_t *ints = NEW_ARRAY(a, int64_t, attr.count);
    for (int i = 0; i < attr.count; i++)
        ints[i] = odd_number(seed);
    attr.ints = ints;
    return attr;
}

/* Mostly alike, so that many get past an expansion's first checks. */
static model_port odd_input(const op_word *word, int usual_rank, unsigned *seed)
{
    model_port port = {.name = word->name, .has_dtype = true, .has_shape = true};
    port.dtype = below(seed, 8) == 0 ? (ir_dtype)below(seed, IR_PORT_DTYPE_COUNT)
                 : word->own_dtype   ? IR_I64
                 : word->may_be_complex && below(seed, 2) ? IR_C64
                                                          : IR_F32;
    port.rank = below(seed, 4) ? usual_rank : below(seed, 8) ? below(seed, 4) : IR_MAX_RANK;
    for (int axis = 0; axis < port.rank; axis++)
        port.shape[axis] = below(seed, 8)
                               ? (model_extent){below(seed, 4) ? 2 : below(seed, 4), NULL}
                               : (model_extent){-1, "n"};
    return port;
}

static model odd_model(arena *a, const op_row *row, unsigned *seed)
{
    op_signature s = op_parse_row(a, row);
    model m = {.opset =
                   MODEL_OLDEST_OPSET + below(seed, MODEL_NEWEST_OPSET - MODEL_OLDEST_OPSET + 1)};
    model_node node = {.op = row->name};
    int rank = below(seed, 5);
    for (int i = 0; i < s.operands.count; i++) {
        const op_word *w = &s.operands.at[i];
        bool skipped = w->optional && below(seed, 2), constant = w->own_dtype && below(seed, 3);
        PUSH(a, node.inputs, skipped || constant ? "" : w->name);
        if (!skipped && constant)
            PUSH(a, node.attrs, odd_attribute(a, w->name, seed));
        else if (!skipped)
            PUSH(a, m.graph.inputs, odd_input(w, rank, seed));
    }
    for (int i = 0; i < s.attributes.count; i++)
        if (s.attributes.at[i].required || below(seed, 1 + s.attributes.count) == 0)
            PUSH(a, node.attrs, odd_attribute(a, s.attributes.at[i].name, seed));
    for (int i = below(seed, row->results == ANY_COUNT ? 3 : row->results); i >= 0; i--) {
        PUSH(a, node.outputs, arena_printf(a, "result%d", i));
        PUSH(a, m.graph.outputs, (model_port){.name = node.outputs.at[node.outputs.count - 1]});
    }
    PUSH(a, m.graph.nodes, node);
    return m;
}

static void nonsense_gives_a_graph_or_a_plain_error(void **state)
{
    (void)state;
    static const model_options defaults;
    unsigned seed = 1;
    for (const op_family *const *family = op_families; *family; family++) {
        for (int i = 0; i < (*family)->count * TRIALS_PER_ROW; i++) {
            const op_row *row = &(*family)->rows[i / TRIALS_PER_ROW];
            assert_ptr_equal(op_find(row->name), row);
            ir_context cx = {0};
            model m = odd_model(&cx.arena, row, &seed);
            bool lowered = model_lower(&cx, &m, &defaults) != NULL;
            assert_int_equal(lowered, cx.errors.count == 0);
            for (int k = 0; k < cx.errors.count; k++)
                if (cx.errors.at[k].internal)
                    fail_msg("%s", ir_error_text(&cx, &cx.errors.at[k]));
            arena_free(&cx.arena);
        }
    }
}

int main(int argc, char **argv)
{
    bool write = argc > 1 && strcmp(argv[1], "--write") == 0;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(the_page_is_current, write ? argv[1] : NULL),
        cmocka_unit_test(nonsense_gives_a_graph_or_a_plain_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
