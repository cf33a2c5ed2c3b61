/* A recipe is a line of text that adds a few random nodes to a draft:
 *
 *     x=f[*a,K]; Add(MatMul(x, =f[K,N]), ~f[*a,N])
 *
 * First $ becomes one of its operators, and {p|q} either p or q; choices that open with the same
 * "1:" fall alike. Then its statements run. A letter takes its meaning where it first appears.
 *
 *     Statements  K=1..3    *s=[2,3]    x=OPERAND    y,_,z=Op(..)    OPERAND
 *                 _s=Op(..)   a sequence or an optional value
 *                 keep(h, y)  y is the next value of the input h
 *     Numbers     2  0.5  K  K*2+1  K/2  K%2  1..K  s (a list's length)  s(0) (its item)
 *                 divisor(K)  product(s)  past(K) (the length of a state that grows by K)
 *     Lists       [1, K, *s, 3:0..I]   "3:" repeats an item, with I counting
 *                 [*order(K)] a permutation, and [*axes(K)] some of K axes
 *     Dtypes      f32, or a letter of `dtype_classes`
 *     Operands    _  x  Op(operands) name=ATTRIBUTE ..
 *                 3  [1,2]  f(0.5)  f([1,2])   constants, by default of i64
 *                 f[*a,#K]   a value that fits, from the pool or new; # fixes an extent
 *                 =f[K] a constant, !f[K] an input, +f[K] either, ~f[K] one that broadcasts to that
 *                 k[N]<0,K-1>   a new one with such elements
 *                 any(x)  some recipes on x, and like(x) the same with a result of x's type
 *     Attributes  3  0.5  [1,2]  'text'  ['p','q']  :DTYPE  @f[2] (a tensor)
 *                 <i=OPERAND, ..: statements -> x, y>   a graph, whose inputs are like those
 * operands
 */
#ifndef TESTS_DIFFERENTIAL_RECIPE_H
#define TESTS_DIFFERENTIAL_RECIPE_H

#include "tests/differential/draft.h"

typedef struct recipe {
    int weight; /* of each operator */
    const char *operators, *text;
} recipe;

/* For each operator of the table; for what models often combine; and for rare paths of the passes.
 * Each list ends with a weight of 0. */
extern const recipe operator_recipes[], idiom_recipes[], corner_recipes[];

/* Follows a random recipe, whose first operand is `subject` if that can be made to fit. It gives
 * the last result, or retreats. */
value *recipe_follow(draft *d, const recipe *recipes, value *subject);
/* Any recipe of the first two lists, tried until one succeeds; NULL if none does. */
value *recipe_step(draft *d, value *subject);

/* The rest is for the files of the reader. */

enum { LETTERS = 26 };

typedef LIST(number) numbers;

typedef struct letters {
    number scalars[LETTERS];
    const numbers *lists[LETTERS];
    const ir_dtype *dtypes[LETTERS];
} letters;

typedef struct reader {
    draft *d;
    const char *at;
    letters bound;
    map values;
    value *subject;
    bool has_operand;
} reader;

/* A place in a shape: an extent, or a letter or list that has no meaning yet. */
typedef struct pattern_item {
    dim extent;
    char letter;
    bool is_list, is_fixed;
} pattern_item;

typedef LIST(pattern_item) pattern;

const char *recipe_chosen(draft *d, const char *text, const char *op);
/* It gives the last value. */
value *read_statements(reader *r);
bool reader_accept(reader *r, const char *token);
void reader_expect(reader *r, const char *token);
number read_number(reader *r);
int64_t read_fixed(reader *r);
numbers read_list(reader *r);
pattern read_pattern(reader *r);
/* Gives the letters the meanings that make the pattern that shape, if there are any. */
bool pattern_matches(reader *r, const pattern *p, const ir_shape *shape);
/* Gives them random ones. */
ir_shape pattern_shape(reader *r, const pattern *p);

#endif
